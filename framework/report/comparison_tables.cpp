#include "report/comparison_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <functional>

#include "report/summary.hpp"

namespace tomnn::report {

std::string variant_of(const Group& group) {
    const std::string variant = group.runs[0]->identity.variant();
    return variant.empty() ? group.label : variant;
}

namespace {

using Cells = std::vector<std::string>;
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Of the seeds that have one.
template <class Number>
double median_over(const Group& group, const Number& number_of) {
    std::vector<double> numbers;
    for (const Run* run : group.runs) {
        if (const std::optional<double> number = number_of(*run)) numbers.push_back(*number);
    }
    return numbers.empty() ? unknown : boost::math::statistics::median(numbers);
}

/// Over the seeds that learned, counted from their first stage.
double steps_to_learn(const Group& group) {
    return median_over(group.mastered(), [](const Run& run) {
        return run.mastered_at
                   ? std::optional(*run.mastered_at + static_cast<double>(run.earlier_steps))
                   : std::nullopt;
    });
}

bool is_validated(const Group& group) { return group.runs[0]->validation_accuracy.has_value(); }

std::string or_dash(double number, const std::string& shown) {
    return std::isnan(number) ? "-" : shown;
}
std::string whole(double number) { return or_dash(number, fmt::format("{:.0f}", number)); }

std::string shown_p(double p) {
    return p < 0.001 ? "<0.001" : or_dash(p, fmt::format("{:.3f}", p));
}

std::string signed_gap(double value, Unit unit) {
    const std::string text =
        unit == Unit::plain ? fmt::format("{:+.3f}", value) : fmt::format("{:+.1f}", 100 * value);
    return or_dash(value, text.find_first_of("123456789") == text.npos ? text.substr(1) : text);
}

std::string shown_verdict(const Contrast& contrast) {
    const SeedDifference& found = contrast.difference;
    if (contrast.verdict() != "too few seeds" || std::isnan(found.p)) return contrast.verdict();
    const std::optional<std::int64_t> needed = found.seeds_needed();
    return needed ? fmt::format("needs ~{} seeds", *needed)
                  : fmt::format("needs >{} seeds", SeedDifference::most_seeds);
}

Cells tidy_cells(const Contrast& contrast) {
    const SeedDifference& found = contrast.difference;
    const std::optional<std::int64_t> needed = found.seeds_needed();
    return {exact(found.estimate.value), exact(found.estimate.low),
            exact(found.estimate.high),  exact(found.p),
            contrast.verdict(),          needed ? std::to_string(*needed) : ""};
}
const Cells tidy_header{"difference", "low", "high", "p", "verdict", "seeds_needed"};

Cells operator+(Cells one, const Cells& other) {
    one.insert(one.end(), other.begin(), other.end());
    return one;
}

/// The task's title, where there are several.
Cells task_cell(const Tasks& tasks, const std::string& title) {
    return tasks.size() > 1 ? Cells{title} : Cells();
}

std::string lines_after(const std::string& note, const std::vector<std::string>& lines) {
    return fmt::to_string(fmt::join(Cells{note} + lines, "\n"));
}

/// Without [variants], its label.
Cells ranking_row(const Ranking::Place& place, std::size_t rank) {
    const Group& group = *place.group;
    const std::optional<Contrast>& gap = place.against_first;
    return {fmt::format("{}. {}", rank, group.label),
            with_interval(place.score, Unit::share, true),
            is_validated(group)
                ? fmt::format("{} of {}", group.mastered().runs.size(), group.all_seeds())
                : "-",
            whole(steps_to_learn(group)),
            gap ? signed_gap(gap->difference.estimate.value, gap->unit) : "",
            gap ? shown_p(gap->difference.p) : "",
            gap ? shown_verdict(*gap) : ""};
}

Cells tidy_ranking_row(const Ranking& ranking, const Ranking::Place& place, std::size_t rank) {
    const Group& group = *place.group;
    return Cells{ranking.task->title,
                 std::to_string(rank),
                 variant_of(group),
                 group.label,
                 exact(place.score.value),
                 exact(place.score.low),
                 exact(place.score.high),
                 std::to_string(group.all_seeds()),
                 is_validated(group) ? std::to_string(group.mastered().runs.size()) : "",
                 exact(steps_to_learn(group))} +
           (place.against_first ? tidy_cells(*place.against_first) : Cells(tidy_header.size()));
}

void add_seed_rows(
    const TaskGroups& task, const Group& group, const Group& base, const Measure& measure,
    const std::function<void(const std::string&, const std::string&, const Estimate&)>& add) {
    const bool just_two = group.runs.size() == 1 && base.runs.size() == 1;
    for (const Run* run : group.runs) {
        const std::string& seed = run->identity.settings.at("seed");
        const auto other = std::ranges::find_if(base.runs, [&](const Run* one) {
            return just_two || one->identity.settings.at("seed") == seed;
        });
        if (other == base.runs.end()) continue;
        for (const std::string& split : headline_splits({group})) {
            if (std::ranges::count(task.splits, split) == 0) continue;
            if (const Estimate gap = paired_difference(*run, **other, split, measure);
                gap.count > 0)
                add(seed, split, gap);
        }
    }
}

}  // namespace

std::vector<Table> score_tables(const std::vector<Group>& groups, const Measure& measure) {
    if (!is_comparison(tasks_of(groups))) return {comparison_table(groups, measure)};
    std::vector<std::string> titles;
    std::map<int, std::vector<Group>> by_task;
    for (Group group : groups) {
        group.label = group.name;
        by_task[add_once(titles, group.task)].push_back(std::move(group));
    }
    std::vector<Table> tables;
    for (const auto& [at, own] : by_task) {
        tables.push_back(comparison_table(own, measure));
        if (titles.size() > 1) tables.back().title = titles[at];
        if (at > 0 && tables.end()[-2].note == tables.back().note) tables.end()[-2].note.clear();
    }
    return tables;
}

std::vector<Table> ranking_tables(const std::vector<Ranking>& rankings, bool tidy) {
    std::vector<Table> tables;
    if (tidy) {
        tables.push_back({Cells{"task", "rank", "variant", "setting", "accuracy", "accuracy_low",
                                "accuracy_high", "seeds", "learned", "steps_to_learn"} +
                          tidy_header});
    }
    for (const Ranking& ranking : rankings) {
        if (!tidy) {
            const Cells& tests = ranking.task->tests;
            tables.push_back(
                {{"setting", "accuracy", "learned", "by step", "less first", "p", "verdict"}});
            tables.back().title = fmt::format(
                "{}: {}", ranking.task->title,
                tests.size() > 4 ? fmt::format("the mean of {} test splits", tests.size())
                                 : fmt::format("{}{}", tests.size() > 1 ? "the mean of " : "",
                                               fmt::join(tests, ", ")));
        }
        for (std::size_t rank = 1; const Ranking::Place& place : ranking.places) {
            tables.back().rows.push_back(tidy ? tidy_ranking_row(ranking, place, rank)
                                              : ranking_row(place, rank));
            ++rank;
        }
    }
    if (!tables.empty()) {
        tables.back().note =
            "In percent, with 95% intervals. A seed has learned if validation reached "
            "evaluation.mastery; "
            "the step is the median of those. p is corrected for every pair of settings.";
    }
    return tables;
}

Table budget_table(const Tasks& tasks, bool tidy) {
    Table table{task_cell(tasks, "task") + Cells{"setting", "parameters", "layers", "steps",
                                                 "FLOPs", "time", "state", "tuned"},
                tasks.size() > 1 ? 2U : 1U};
    if (tidy)
        table.header = {"task",  "variant", "setting", "parameters",   "layers", "steps",
                        "flops", "seconds", "state",   "state_length", "sized",  "tuned"};
    std::set<std::int64_t> lengths;
    for (const TaskGroups& task : tasks) {
        for (const Group& group : task.groups) {
            const auto median = [&](const auto& number_of) {
                return median_over(group, [&](const Run& run) {
                    const auto number = static_cast<double>(number_of(run));
                    return number > 0 ? std::optional(number) : std::nullopt;
                });
            };
            const double parameters = median([](const Run& run) { return run.parameters; }),
                         layers = median([](const Run& run) { return run.budget.layers; }),
                         steps =
                             median([](const Run& run) { return run.earlier_steps + run.steps; }),
                         flops = median([](const Run& run) { return run.budget.flops; }),
                         seconds = median([](const Run& run) { return run.seconds.value_or(0); }),
                         state = median([](const Run& run) { return run.budget.state; }),
                         length = median([](const Run& run) { return run.budget.state_length; });
            const Run& run = *group.runs[0];
            if (!std::isnan(state)) lengths.insert(std::llround(length));
            Cells sized;
            for (const auto& [name, value] : run.budget.sized)
                sized.push_back(fmt::format("{}={}", name, value));
            const std::string tuned = label_of(run, run.tuned());
            const auto short_form = [](double number) {
                return or_dash(number, with_suffix(number));
            };
            table.rows.push_back(
                tidy
                    ? Cells{group.task, variant_of(group), group.label, exact(parameters),
                            exact(layers), exact(steps), exact(flops), exact(seconds), exact(state),
                            exact(length), fmt::to_string(fmt::join(sized, " ")), tuned}
                    : task_cell(tasks, task.title) +
                          Cells{group.label, short_form(parameters), whole(layers), whole(steps),
                                short_form(flops),
                                or_dash(seconds, seconds < 60 ? fmt::format("{:.1f}s", seconds)
                                                              : duration(seconds)),
                                short_form(state), tuned.empty() ? "-" : tuned});
        }
    }
    std::string note = "Medians over seeds. FLOPs and time are those of training one.";
    if (!lengths.empty()) {
        note += fmt::format(
            " The state is the numbers that a model keeps of its task's longest input ({} tokens).",
            lengths.size() > 1 ? fmt::format("{} to {}", *lengths.begin(), *lengths.rbegin())
                               : std::to_string(*lengths.begin()));
    }
    table.note = lines_after(note, is_comparison(tasks) ? unequal_terms(tasks) : Cells());
    return table;
}

Table difference_table(const Tasks& tasks, const std::string& baseline, const Measure& measure,
                       bool tidy) {
    Cells left_out, baselines;
    Table table{task_cell(tasks, "task") +
                    Cells{"setting", "split", "difference", "95% interval", "p", "verdict"},
                tasks.size() > 1 ? 3U : 2U};
    if (tidy)
        table.header =
            Cells{"variant", "split"} + tidy_header + Cells{"seeds", "task", "setting", "baseline"};
    const std::vector<Contrast> contrasts = against_baseline(tasks, baseline, measure, left_out);
    for (const Contrast& one : contrasts) {
        const Estimate& gap = one.difference.estimate;
        add_once(baselines, baseline.empty() ? one.baseline->label : baseline);
        table.rows.push_back(
            tidy ? Cells{variant_of(*one.group), one.split} + tidy_cells(one) +
                       Cells{std::to_string(gap.count), one.task->title, one.group->label,
                             one.baseline->label}
                 : task_cell(tasks, one.task->title) +
                       Cells{one.group->label, one.split, signed_gap(gap.value, one.unit),
                             or_dash(gap.low, signed_gap(gap.low, one.unit) + " to " +
                                                  signed_gap(gap.high, one.unit)),
                             shown_p(one.difference.p), shown_verdict(one)});
    }
    table.note = lines_after(
        fmt::format("The {} of each setting less that of {}{}. An interval is over seeds and "
                    "questions, and is that of "
                    "its row alone. p is corrected for all {} rows.",
                    measure.metric, fmt::join(baselines, " or "),
                    !contrasts.empty() && contrasts[0].unit != Unit::plain ? ", in points" : "",
                    contrasts.size()),
        left_out);
    return table;
}

Table paired_table(const Tasks& tasks, const Measure& measure, bool tidy) {
    Table table{{"runs", "less", "seed", "split", "questions", "difference", "low", "high",
                 tidy ? "interval_over" : "interval over"},
                4};
    if (tidy) table.header.emplace_back("task");
    const auto shown = [&](double value) {
        return tidy ? exact(value) : signed_gap(value, Unit::difference);
    };
    Cells left_out;
    const Measure whole_split{measure.metric, measure.evaluator,
                              measure.slice.empty() ? "all" : measure.slice};
    const std::vector<Contrast> over_seeds = against_baseline(tasks, "", whole_split, left_out);
    for (const TaskGroups& task : tasks) {
        for (const Group& group : std::span(task.groups).subspan(1)) {
            const auto add = [&](const std::string& seed, const std::string& split,
                                 std::int64_t questions, const Estimate& gap) {
                const char* over = seed == "all" ? "seeds and questions" : "questions";
                table.rows.push_back(
                    {group.title() + (tidy || tasks.size() == 1 ? "" : " on " + task.title),
                     task.groups[0].title(), seed, split, std::to_string(questions),
                     shown(gap.value), shown(gap.low), shown(gap.high),
                     std::isnan(gap.low) ? "" : over});
                if (tidy) table.rows.back().push_back(task.title);
            };
            const bool pooled = std::min(group.runs.size(), task.groups[0].runs.size()) > 1;
            std::map<std::string, std::int64_t> questions;
            add_seed_rows(
                task, group, task.groups[0], measure,
                [&](const std::string& seed, const std::string& split, const Estimate& gap) {
                    questions[split] += gap.count;
                    if (tidy || !pooled) add(seed, split, gap.count, gap);
                });
            for (const Contrast& one : over_seeds) {
                if (pooled && one.group == &group && questions.contains(one.split))
                    add("all", one.split, questions[one.split], one.difference.estimate);
            }
            if (questions.empty())
                left_out.push_back(
                    fmt::format("Left out: {}, which answered other questions than {}.",
                                group.label, task.groups[0].label));
        }
    }
    table.note =
        lines_after(fmt::format("Paired differences in {} on the same questions ({}), in points, "
                                "with 95% intervals. One "
                                "over the questions of a single seed leaves out how seeds differ.",
                                measure.metric, whole_split.slice),
                    left_out);
    return table;
}

}  // namespace tomnn::report
