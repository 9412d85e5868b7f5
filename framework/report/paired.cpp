// Two runs, question by question.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <list>
#include <unordered_map>

#include "report/records.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

std::set<std::string> question_ids(const host::RunFolder& run, const std::string& split) {
    constexpr std::size_t most = 8192, id_length = 17;
    constexpr std::string_view key = R"("id":")";
    std::set<std::string> ids;
    std::ifstream file(run.predictions(split));
    for (std::string line; ids.size() < most && std::getline(file, line);) {
        if (const std::size_t at = line.find(key); at != std::string::npos)
            ids.insert(line.substr(at + key.size(), id_length));
    }
    return ids;
}

bool in_slice(const nlohmann::json& record, const std::string& slice) {
    if (slice.empty() || slice == "all") return true;
    const auto tags = record.value("tags", nlohmann::json::object());
    for (const auto& [name, value] : tags.items()) {
        if (slice == name + "=" + (value.is_string() ? value.get<std::string>() : value.dump()))
            return true;
    }
    return false;
}

template <class Visit>
void each_prediction(const Run& run, const std::string& split, const Measure& measure,
                     const Visit& visit) {
    const fs::path path = run.folder.predictions(split);
    if (!fs::exists(path)) return;
    const host::MappedFile file(path);
    for (const std::string_view line : split_text(file.bytes(), '\n')) {
        if (line.empty()) continue;
        const auto record = nlohmann::json::parse(line, nullptr, false);
        if (!record.contains("id") || !record.contains("correct")) {
            throw InputError(path.string() + " is damaged: a line is not a prediction");
        }
        if (!in_slice(record, measure.slice)) continue;
        const std::string answer = record.value("answer", "");
        visit(fmt::format("{} {}", record["id"].get<std::string>(), answer),
              measure.metric == "accuracy" ? record["correct"] == true
                                           : record.value("best_token", "") == answer,
              record.value("cluster", ""));
    }
}

}  // namespace

Estimate paired_difference(const Run& run, const Run& base, const std::string& split,
                           const Measure& measure) {
    // Questions with the same text may differ in their choices, so they are paired in order.
    std::unordered_map<std::string, std::list<bool>> base_correct;
    each_prediction(base, split, measure,
                    [&](const std::string& id, bool correct, const std::string& /*cluster*/) {
                        base_correct[id].push_back(correct);
                    });
    Tally tally;
    each_prediction(run, split, measure,
                    [&](const std::string& id, bool correct, const std::string& cluster) {
                        const auto found = base_correct.find(id);
                        if (found == base_correct.end() || found->second.empty()) return;
                        tally.add((correct ? 1 : 0) - (found->second.front() ? 1 : 0), cluster);
                        found->second.pop_front();
                    });
    return tally.difference();
}

double shared_questions(const host::RunFolder& one, const host::RunFolder& other,
                        const std::string& split) {
    const auto ours = question_ids(one, split), theirs = question_ids(other, split);
    if (ours.empty() || theirs.empty()) return 1;
    const auto both =
        std::ranges::count_if(ours, [&](const std::string& id) { return theirs.contains(id); });
    return static_cast<double>(both) / static_cast<double>(std::min(ours.size(), theirs.size()));
}

bool can_pair(const Measure& measure) {
    return (measure.metric == "accuracy" || measure.metric == "vocabulary_accuracy") &&
           measure.slice != "worst_share";
}

}  // namespace tomnn::report
