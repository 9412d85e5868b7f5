#include "verdicts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace verdicts {
namespace {

using namespace tomnn;

/// Fewer questions than this say nothing of a rival.
constexpr std::int64_t fewest_against_rival = 16;

const Metric* headline(const std::vector<Metric>& metrics, const std::string& split,
                       const std::string& name) {
    const Metric* worst = find_metric(metrics, split, "worst_share", name);
    return worst != nullptr ? worst : find_metric(metrics, split, "all", name);
}

struct Match {
    std::string split;
    Estimate model, rule;

    double lead() const { return model.value - rule.value; }
    /// Chance has no interval. A model without one wins nothing.
    bool is_won() const { return model.low > (std::isnan(rule.high) ? rule.value : rule.high); }
};

}  // namespace

Sentence on_shortcuts(const std::vector<Metric>& metrics, const std::vector<Split>& splits) {
    std::vector<Match> matches;
    std::vector<std::string> won;
    bool any_shortcut = false;
    for (const Split& split : tests_among(splits)) {
        const Metric* model = headline(metrics, split.name, "accuracy");
        const Metric* shortcut = headline(metrics, split.name, "best_shortcut");
        const Metric* chance = headline(metrics, split.name, "chance");
        if (model == nullptr || chance == nullptr) continue;
        any_shortcut = any_shortcut || shortcut != nullptr;
        const bool by_rule =
            shortcut != nullptr && shortcut->estimate.value >= chance->estimate.value;
        if (matches
                .emplace_back(
                    Match{split.name, model->estimate, (by_rule ? shortcut : chance)->estimate})
                .is_won())
            won.push_back(split.name);
    }
    if (matches.empty()) return {};
    const std::string rule = any_shortcut ? "the best shortcut" : "chance";
    const bool all = won.size() == matches.size();
    if (!all) std::erase_if(matches, [](const Match& match) { return match.is_won(); });
    const Match& worst = *std::ranges::min_element(matches, {}, &Match::lead);
    const std::string verdict =
        won.empty()
            ? fmt::format("It does not beat {} beyond the intervals on any split", rule)
            : fmt::format("It beats {} beyond the intervals on {}", rule,
                          all ? "every split" : fmt::format("{} only", fmt::join(won, ", ")));
    return {fmt::format("{}: on {} it has ", verdict, worst.split), share(worst.model.value),
            " against ", share(worst.rule.value), "."};
}

Sentence on_rivals(const std::map<std::string, WhereWrong>& by_split,
                   const std::vector<Split>& splits) {
    struct Duel {
        std::string split, rival;
        Estimate model;
    };
    std::vector<Duel> duels;
    std::set<std::string> untold;
    for (const Split& split : tests_among(splits)) {
        if (!by_split.contains(split.name)) continue;
        for (const auto& [rival, tally] : by_split.at(split.name)) {
            untold.insert(rival);
            if (tally.count() >= fewest_against_rival)
                duels.push_back({split.name, rival, tally.proportion()});
        }
    }
    if (untold.empty()) return {};
    if (duels.empty()) return {"Too few questions tell it from any rival."};
    for (const Duel& duel : duels) untold.erase(duel.rival);
    const Duel& worst =
        *std::ranges::min_element(duels, {}, [](const Duel& duel) { return duel.model.value; });
    const bool passes =
        std::ranges::all_of(duels, [](const Duel& duel) { return duel.model.low > 0.5; });
    std::string verdict = "It does not pass the rivals";
    if (passes) verdict = untold.empty() ? "It passes the rivals" : "It passes some rivals";
    Sentence sentence{
        fmt::format("{}: where {} is wrong on {}, it gets ", verdict, worst.rival, worst.split),
        share(worst.model.value)};
    sentence.emplace_back(passes ? ", its least." : ".");
    if (passes && !untold.empty())
        sentence.emplace_back(
            fmt::format(" Too few questions tell it from {}.", fmt::join(untold, " or ")));
    return sentence;
}

}  // namespace verdicts
