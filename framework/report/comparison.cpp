#include "report/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <list>
#include <ranges>

#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

/// From an interval of 95%. 0 without one.
double error_in(const Estimate& estimate) {
    return std::isnan(estimate.low) ? 0 : (estimate.high - estimate.low) / (2 * 1.96);
}

/// The standard errors behind a QuestionNoise.
std::pair<double, double> question_errors(const Group& group, const Group& baseline,
                                          const std::string& split, const Measure& measure) {
    double own = 0, whole = 0;
    for (const Group* side : {&group, &baseline}) {
        for (const Run* run : side->runs) {
            const Row* row = run->row_for(split, measure);
            if (row == nullptr) continue;
            const auto seeds = static_cast<double>(side->runs.size());
            const double value = row->estimate.value,
                         count = std::max<double>(1, row->estimate.count);
            whole += std::pow(error_in(row->estimate), 2) / seeds;
            // How clusters differ shows in the spread of the seeds. This is the least it can be.
            if (row->unit == Unit::share) own += (value * (1 - value) + 1 / count) / count / seeds;
        }
    }
    const double shared = std::max(group.shared(split), baseline.shared(split));
    const Run &ours = *group.runs[0], &theirs = *baseline.runs[0];
    const Measure sliced{measure.metric, measure.evaluator, ours.slice_for(split, measure)};
    if (shared > 0.5 && can_pair(sliced) && std::min(group.runs.size(), baseline.runs.size()) > 1) {
        // What both get right, or both wrong, adds nothing to their difference.
        const Estimate paired = paired_difference(ours, theirs, split, sliced);
        if (!std::isnan(paired.low)) whole = std::pow(error_in(paired), 2);
    }
    return {std::sqrt(own * (1 - shared)), std::sqrt(whole * shared)};
}

std::optional<Contrast> contrast_of(const TaskGroups& task, const Group& group,
                                    const Group& baseline, const std::string& split,
                                    const Measure& measure) {
    Unit unit = Unit::share;
    const auto by_seed = [&](const Group& side) {
        std::map<std::string, double> scores;
        for (const Run* run : side.runs) {
            Estimate score =
                split.empty() ? task.score(*run, measure).value_or(Estimate()) : Estimate();
            if (const Row* row = run->row_for(split, measure)) {
                score = row->estimate;
                unit = row->unit;
            }
            if (!std::isnan(score.value)) scores[run->identity.settings.at("seed")] = score.value;
        }
        return scores;
    };
    const auto ours = by_seed(group), theirs = by_seed(baseline);
    if (ours.empty() || theirs.empty()) return std::nullopt;
    const std::vector<std::string> splits = split.empty() ? task.tests : std::vector{split};
    double own = 0, shared = 0;
    for (const std::string& one : splits) {
        const auto errors = question_errors(group, baseline, one, measure);
        own += errors.first / static_cast<double>(splits.size());
        shared += errors.second / static_cast<double>(splits.size());
    }
    const auto values = [](const std::map<std::string, double>& scores) {
        const auto view = std::views::values(scores);
        return std::vector(view.begin(), view.end());
    };
    SeedDifference found =
        seed_difference(values(ours), values(theirs),
                        std::ranges::equal(std::views::keys(ours), std::views::keys(theirs)),
                        {own * own, shared * shared});
    unit = unit == Unit::share ? Unit::difference : unit;
    found.estimate = bounded(found.estimate, unit);
    return Contrast{&task, &group, &baseline, split, found, unit};
}

bool is_called(const Group& group, const std::string& name) {
    return group.runs[0]->identity.variant() == name || group.label == name;
}

/// Where a variant is swept, the one of its settings that has the most in common with `group`.
const Group* baseline_for(const TaskGroups& task, const Group& group, const std::string& name) {
    if (name.empty()) return task.groups.data();
    const Run& run = *group.runs[0];
    const Group* best = nullptr;
    std::int64_t most = -1;
    for (const Group& other : task.groups) {
        const auto same = std::ranges::count_if(run.setting_keys(), [&](const std::string& key) {
            const host::Description &ours = run.identity.fingerprint,
                                    &theirs = other.runs[0]->identity.fingerprint;
            return ours.contains(key) && theirs.contains(key) && ours.at(key) == theirs.at(key);
        });
        if (!is_called(other, name) || same <= most) continue;
        best = &other;
        most = same;
    }
    return best;
}

void require_baseline(const Tasks& tasks, const std::string& baseline) {
    std::vector<std::string> names;
    for (const TaskGroups& task : tasks) {
        for (const Group& group : task.groups) {
            if (baseline.empty() || is_called(group, baseline)) return;
            add_once(names, group.label);
        }
    }
    throw InputError(fmt::format(
        "--baseline {}: no finished setting is called that; did you mean '{}'? There are: {}",
        baseline, nearest(baseline, names), fmt::join(names, ", ")));
}

std::string listed(const std::vector<std::string>& names) {
    if (names.size() > 4) return fmt::format("{} others", names.size());
    if (names.size() < 2) return fmt::to_string(fmt::join(names, ""));
    return fmt::format("{} and {}", fmt::join(std::span(names).first(names.size() - 1), ", "),
                       names.back());
}

}  // namespace

std::string Contrast::verdict() const {
    const Estimate& estimate = difference.estimate;
    if (difference.is_significant()) return estimate.value > 0 ? "higher" : "lower";
    const bool alike = unit == Unit::difference && estimate.count > 2 && estimate.low > -0.01 &&
                       estimate.high < 0.01;
    return alike ? "within 1 point" : "too few seeds";
}

std::vector<Contrast> against_baseline(const Tasks& tasks, const std::string& baseline,
                                       const Measure& measure, std::vector<std::string>& left_out) {
    require_baseline(tasks, baseline);
    std::vector<Contrast> all;
    std::size_t pairs = 0;
    for (const TaskGroups& task : tasks) {
        for (const Group& group : task.groups) {
            const Group* base = baseline_for(task, group, baseline);
            const std::size_t before = all.size();
            const bool is_base =
                base == &group || (!baseline.empty() && is_called(group, baseline));
            for (const std::string& split : task.splits) {
                if (base == nullptr || is_base) break;
                if (auto found = contrast_of(task, group, *base, split, measure))
                    all.push_back(std::move(*found));
            }
            pairs += all.size() > before ? 1 : 0;
            if (all.size() > before || (is_base && task.groups.size() > 1)) continue;
            left_out.push_back(fmt::format("Left out: {}{}, which shares no split with {}.",
                                           group.label,
                                           task.title.empty() ? "" : " on " + task.title,
                                           is_base ? "another setting" : "the baseline"));
        }
    }
    std::vector<SeedDifference*> family;
    family.reserve(all.size());
    for (Contrast& contrast : all) family.push_back(&contrast.difference);
    correct(family, pairs);
    return all;
}

std::vector<Ranking> rankings_of(const Tasks& tasks) {
    std::vector<Ranking> rankings;
    rankings.reserve(tasks.size());
    std::list<SeedDifference> unshown;  // the other pairs, which count as never the least p
    std::vector<SeedDifference*> family;
    for (const TaskGroups& task : tasks) {
        std::vector<Ranking::Place> places;
        for (const Group& group : task.groups) {
            if (const auto score = task.score(group)) places.push_back({&group, *score, {}});
        }
        if (places.empty()) continue;
        std::ranges::stable_sort(places, std::greater(),
                                 [](const Ranking::Place& place) { return place.score.value; });
        std::vector<Ranking::Place>& kept =
            rankings.emplace_back(Ranking{&task, std::move(places)}).places;
        for (std::size_t at = 1; at < kept.size(); ++at) {
            kept[at].against_first = contrast_of(task, *kept[at].group, *kept[0].group, "", {});
            if (kept[at].against_first) family.push_back(&kept[at].against_first->difference);
            for (std::size_t other = 1; other < at; ++other)
                family.push_back(&unshown.emplace_back(
                    SeedDifference{.estimate = {0, SeedDifference::most_seeds}, .p = 1}));
        }
    }
    correct(family, family.size());
    return rankings;
}

std::string Ranking::sentence() const {
    std::vector<std::string> behind, alike, open;
    std::optional<std::int64_t> needed;
    bool all_known = true;
    for (const Place& place : std::span(places).subspan(1)) {
        const std::string verdict = place.against_first ? place.against_first->verdict() : "";
        (verdict == "lower"            ? behind
         : verdict == "within 1 point" ? alike
                                       : open)
            .push_back(place.group->label);
        if (verdict == "lower" || verdict == "within 1 point") continue;
        const auto own =
            verdict.empty() ? std::nullopt : place.against_first->difference.seeds_needed();
        needed = std::max(needed, own);
        all_known = all_known && own;
    }
    const Group& first = *places[0].group;
    std::string text = fmt::format("On {}, {} {} {:.1f}%", task->title, first.label,
                                   places.size() > 1 ? "ranks first with" : "alone has a score, of",
                                   100 * places[0].score.value);
    if (!behind.empty()) text += ", ahead of " + listed(behind);
    if (!alike.empty())
        text += (behind.empty() ? ", " : " and ") + ("within 1 point of " + listed(alike));
    if (!open.empty()) {
        text += fmt::format(
            "; {} too few to tell it from {}",
            first.runs.size() == 1 ? "one seed is" : fmt::format("{} seeds are", first.runs.size()),
            listed(open));
        if (all_known && needed) text += fmt::format(" (about {} would do)", *needed);
    }
    if (first.mastered().runs.empty()) text += ", and it did not master its training";
    return text + ".";
}

}  // namespace tomnn::report
