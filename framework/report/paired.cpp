#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "report/summary.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

template <class Visit>
void each_prediction(const Run& run, const std::string& split, const Visit& visit) {
    const fs::path path = run.folder.predictions(split);
    if (!fs::exists(path)) return;
    const host::MappedFile file(path);
    for (const std::string_view line : split_text(file.bytes(), '\n')) {
        if (line.empty()) continue;
        const auto record = nlohmann::json::parse(line, nullptr, false);
        if (!record.contains("id") || !record.contains("correct")) {
            throw InputError(path.string() + " is damaged: a line is not a prediction");
        }
        visit(fmt::format("{} {}", record["id"].get<std::string>(), record.value("answer", "")),
              record["correct"] == true, record.value("cluster", ""));
    }
}

Estimate difference(const Run& run, const Run& base, const std::string& split) {
    std::unordered_map<std::string, bool> base_correct;
    each_prediction(base, split,
                    [&](const std::string& id, bool correct, const std::string& /*cluster*/) {
                        base_correct[id] = correct;
                    });
    Tally tally;
    each_prediction(run, split,
                    [&](const std::string& id, bool correct, const std::string& cluster) {
                        if (const auto found = base_correct.find(id); found != base_correct.end()) {
                            tally.add((correct ? 1 : 0) - (found->second ? 1 : 0), cluster);
                        }
                    });
    return tally.mean();
}

}  // namespace

Table paired_table(const std::vector<Group>& groups, bool tidy) {
    Table table{{"runs", "less", "seed", "split", "questions", "difference", "low", "high"}, 4};
    table.note =
        "Paired differences in accuracy on the same questions, in points, with clustered 95% "
        "intervals.";
    const auto shown = [&](double value) {
        if (tidy || std::isnan(value)) return exact(value);
        return fmt::format("{:+.1f}", 100 * value);
    };
    std::vector<std::pair<const Group*, const Run*>> bases, others;
    for (const Group& group : groups) {
        const bool is_base = group.label == groups[0].label &&
                             (&group == groups.data() || group.mastered != groups[0].mastered);
        for (const Run* run : group.runs) (is_base ? bases : others).emplace_back(&group, run);
    }
    const bool just_two = bases.size() + others.size() == 2;
    if (just_two && others.empty()) others.push_back(bases.back());  // two seeds of one setting
    for (const auto& [group, run] : others) {
        const std::string& seed = run->settings.at("seed");
        const auto base = std::ranges::find_if(bases, [&](const auto& entry) {
            return just_two || entry.second->settings.at("seed") == seed;
        });
        if (base == bases.end()) continue;
        for (const std::string& split : headline_splits({*group})) {
            const Estimate gap = difference(*run, *base->second, split);
            if (gap.count > 0) {
                table.rows.push_back({group->title(), base->first->title(), seed, split,
                                      std::to_string(gap.count), shown(gap.value), shown(gap.low),
                                      shown(gap.high)});
            }
        }
    }
    return table;
}

}  // namespace tomnn::report
