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
    const Metric* model;
    const Metric* rule;  ///< the best shortcut, or chance where that is higher

    double lead() const { return model->estimate.value - rule->estimate.value; }
    /// Chance has no interval.
    bool is_won() const {
        const Estimate& bar = rule->estimate;
        return model->estimate.low > (std::isnan(bar.high) ? bar.value : bar.high);
    }
};

/// The splits that can show whether the model beats the shortcuts, and why the others cannot.
struct Matches {
    Matches(const std::vector<Metric>& metrics, const std::vector<Split>& splits) {
        for (const Split& split : tests_among(splits)) {
            const Metric* model = headline(metrics, split.name, "accuracy");
            const Metric* shortcut = headline(metrics, split.name, "best_shortcut");
            const Metric* chance = headline(metrics, split.name, "chance");
            if (model == nullptr || chance == nullptr) continue;
            const bool by_rule =
                shortcut != nullptr && shortcut->estimate.value >= chance->estimate.value;
            const Match match{model, by_rule ? shortcut : chance};
            if (split.role == Role::train || split.role == Role::seen) {
                excused["is not held out"].push_back(split.name);
            } else if (std::isnan(model->estimate.low)) {
                excused["has too few stories"].push_back(split.name);
            } else if (match.rule->estimate.value == 1) {
                excused["has a shortcut that is always right"].push_back(split.name);
            } else {
                telling.push_back(match);
            }
        }
    }

    std::string excuses() const {
        std::vector<std::string> parts;
        parts.reserve(excused.size());
        for (const auto& [why, names] : excused)
            parts.push_back(fmt::format("{}{} {}", names.size() > 1 ? "each of " : "",
                                        fmt::join(names, ", "), why));
        return fmt::to_string(fmt::join(parts, "; "));
    }

    std::vector<Match> telling;
    std::map<std::string, std::vector<std::string>> excused;  // by the reason
};

}  // namespace

Sentence on_shortcuts(const std::vector<Metric>& metrics, const std::vector<Split>& splits) {
    Matches matches(metrics, splits);
    if (matches.telling.empty() && matches.excused.empty()) return {};
    if (matches.telling.empty())
        return {fmt::format("No split can tell it from the best shortcut: {}.", matches.excuses())};
    std::vector<std::string> won;
    for (const Match& match : matches.telling) {
        if (match.is_won()) won.push_back(match.model->split);
    }
    const bool all = won.size() == matches.telling.size();
    if (!all) std::erase_if(matches.telling, [](const Match& match) { return match.is_won(); });
    const Match& worst = *std::ranges::min_element(matches.telling, {}, &Match::lead);
    std::string where = fmt::format("{} only", fmt::join(won, ", "));
    if (all) where = matches.excused.empty() ? "every split" : "every split that can tell";
    const std::string verdict =
        won.empty() ? "It does not beat the best shortcut beyond the intervals on any split"
                    : "It beats the best shortcut beyond the intervals on " + where;
    return {fmt::format("{}: on {} it has ", verdict, worst.model->split),
            quantity_of(*worst.model), " against ", quantity_of(*worst.rule),
            all && !matches.excused.empty() ? fmt::format("; {}.", matches.excuses()) : "."};
}

Sentence beyond_shortcuts(const std::vector<Metric>& metrics, const std::vector<Split>& splits) {
    const Metric* least = nullptr;
    for (const Split& split : tests_among(splits)) {
        const Metric* own = find_metric(metrics, split.name, beyond_shortcuts_slice, "accuracy");
        if (own != nullptr && (least == nullptr || own->estimate.value < least->estimate.value))
            least = own;
    }
    if (least == nullptr) return {};
    return {"Where every shortcut is wrong: it gets ", quantity_of(*least),
            fmt::format(" of those {} questions of {}.", least->estimate.count, least->split)};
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
            const Estimate model = tally.proportion();
            if (model.count >= fewest_against_rival && !std::isnan(model.low))
                duels.push_back({split.name, rival, model});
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
