#include "report/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/training_record.hpp"

namespace tomnn::report {
namespace {

struct Candidate {
    std::string value;
    std::vector<const Run*> runs = {};

    std::pair<double, double> validation_score() const {
        double accuracy = 0, loss = 0;
        for (const Run* run : runs) {
            if (!run->finished) continue;
            accuracy += *run->validation_accuracy;
            const host::Curve curve = host::stored_curve(run->folder, run->steps);
            const auto last = std::find_if(curve.rbegin(), curve.rend(), [](const auto& point) {
                return point.validation_loss >= 0;
            });
            loss += last != curve.rend() ? *last->validation_loss : 0;
        }
        const auto count = static_cast<double>(runs.size());
        return {accuracy / count, -loss / count};
    }
};

void check_choice(const std::vector<const Run*>& runs, const std::string& key) {
    std::map<std::string, std::set<std::string>> values;
    for (const Run* run : runs) {
        for (const auto& [name, value] : run->identity.fingerprint) values[name].insert(value);
        for (const host::ScoredSplit& split : run->splits) {
            const Estimate* scored = run->find(split.name, {.slice = "all"});
            if (scored == nullptr || 100 * split.validated_questions <= scored->count) continue;
            throw InputError(fmt::format(
                "--best {}: validation has {} of the {} questions of {} in {}, and tests never "
                "choose; give validation questions of its own",
                key, split.validated_questions, scored->count, split.name,
                run->folder.path.string()));
        }
        if (!run->finished || run->validation_accuracy) continue;
        throw InputError(
            fmt::format("--best {}: {} has no validation accuracy, and tests never choose; give "
                        "its task a validation split",
                        key, run->folder.path.string()));
    }
    if (values[key].size() > 1) return;
    std::vector<std::string> varied;
    for (const auto& [name, all] : values) {
        if (all.size() > 1) varied.push_back(name);
    }
    throw InputError(
        fmt::format("--best {}: these runs do not differ in it; they differ in {}", key,
                    varied.empty() ? "nothing" : fmt::to_string(fmt::join(varied, ", "))));
}

}  // namespace

std::vector<Run> best_on_validation(const std::vector<Run>& runs, const std::string& key) {
    std::vector<const Run*> ended;
    for (const Run& run : runs) {
        if (run.finished || !run.failure.empty()) ended.push_back(&run);
    }
    check_choice(ended, key);
    const std::set<std::string> chosen = moving_with(key, ended);
    // A plugin's own options go with it, and any key with a variant, unless they are swept.
    const std::string table = key.ends_with(".plugin") ? key.substr(0, key.rfind('.') + 1) : "";
    std::map<host::Description, std::vector<Candidate>> choices;
    for (const Run* run : ended) {
        host::Description rest = run->identity.fingerprint;
        const std::string value = rest[key];
        const std::vector<std::string> swept = run->setting_keys(), tuned = run->tuned();
        std::erase_if(rest, [&](const auto& item) {
            std::string name = item.first;
            if (name.starts_with(host::trained_prefix) && !chosen.contains(name))
                name.erase(0, host::trained_prefix.size());
            return chosen.contains(name) || name == "seed" || std::ranges::count(tuned, name) > 0 ||
                   (name == host::start_key && run->identity.stage() > 1) ||
                   ((key == "variant" || (!table.empty() && name.starts_with(table))) &&
                    std::ranges::count(swept, name) == 0);
        });
        std::vector<Candidate>& candidates = choices[rest];
        auto own = std::ranges::find(candidates, value, &Candidate::value);
        if (own == candidates.end()) own = candidates.insert(own, {value});
        own->runs.push_back(run);
    }
    std::set<const Run*> winners;  // in the order of `runs`
    for (const auto& [rest, candidates] : choices) {
        const Candidate& best =
            *std::ranges::max_element(candidates, {}, &Candidate::validation_score);
        winners.insert(best.runs.begin(), best.runs.end());
    }
    std::vector<Run> kept;
    for (const Run* run : winners) {
        std::vector<std::string>& shown = kept.emplace_back(*run).swept;
        if (std::ranges::count(shown, key) == 0) shown.push_back(key);
    }
    return kept;
}

}  // namespace tomnn::report
