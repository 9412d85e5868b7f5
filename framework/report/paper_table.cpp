#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "report/comparison_tables.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

std::string title_of(const TaskGroups& task, const std::string& name) {
    for (const Group& group : task.groups) {
        for (const host::ScoredSplit& split : group.runs[0]->splits) {
            if (split.name != name || split.note.title.empty()) continue;
            const std::string own = task.title + ": ";  // of a mixture, which stands above
            return split.note.title.substr(split.note.title.starts_with(own) ? own.size() : 0);
        }
    }
    return name;
}

class PaperTable {
  public:
    PaperTable(const Tasks& tasks, const Measure& measure) : tasks_(tasks), measure_(measure) {
        table.header = {"Model"};
        for (const TaskGroups& task : tasks) {
            for (const Group& group : task.groups) {
                if (add_once(labels_, group.label) == std::ssize(table.rows))
                    table.rows.push_back({tasks.size() > 1 ? group.in_words : group.title(true)});
            }
        }
        if (measure.metric == "accuracy")
            table.rows.insert(table.rows.end(), {{"Chance"}, {"Best shortcut"}});
        table.above = {""};
        add_parameters();
        for (const TaskGroups& task : tasks) add_task(task);
        if (tasks.size() == 1) table.above.clear();
    }

    Table table;

  private:
    /// `cell_of` gives each setting's cell. Returns the column.
    template <class Cell>
    std::size_t add_column(const TaskGroups& task, const std::string& header, const Cell& cell_of) {
        table.header.push_back(header);
        table.above.push_back(task.title);
        for (std::size_t row = 0; row < table.rows.size(); ++row)
            table.rows[row].emplace_back(row < labels_.size() ? "-" : "");
        for (const Group& group : task.groups)
            table.rows[add_once(labels_, group.label)].back() = cell_of(group);
        return table.header.size() - 1;
    }

    /// The mean over the tasks, whose vocabularies differ.
    void add_parameters() {
        table.header.emplace_back("Parameters");
        table.above.emplace_back();
        std::map<int, std::vector<double>> sizes;
        for (const TaskGroups& task : tasks_) {
            for (const Group& group : task.groups)
                sizes[add_once(labels_, group.label)].push_back(
                    static_cast<double>(group.runs[0]->parameters));
        }
        for (std::vector<std::string>& row : table.rows) row.emplace_back();
        for (const auto& [row, all] : sizes) {
            const auto [least, most] = std::ranges::minmax(all);
            table.rows[row].back() = !are_equal_in_size(least, most)
                                         ? with_suffix(least) + " to " + with_suffix(most)
                                         : with_suffix(mean_of(all).value);
            if (most == 0) table.rows[row].back() = "-";
        }
    }

    void add_split(const TaskGroups& task, const std::string& split) {
        std::map<std::string, double> values;
        const Group* scored = nullptr;
        const std::size_t column =
            add_column(task, title_of(task, split), [&](const Group& group) -> std::string {
                const Row* row = group.runs[0]->row_for(split, measure_);
                if (row == nullptr) return "-";
                scored = &group;
                const Estimate estimate = *group.estimate(split, measure_);
                values[group.label] = std::round(1000 * estimate.value);
                const double arm =
                    std::max(estimate.high - estimate.value, estimate.value - estimate.low);
                const auto shown = [&](double number) {
                    return row->unit == Unit::plain ? fmt::format("{:.3f}", number)
                                                    : fmt::format("{:.1f}", 100 * number);
                };
                return shown(estimate.value) + (std::isnan(arm) ? "" : " ±" + shown(arm));
            });
        if (measure_.metric != "accuracy" || scored == nullptr) return;
        const double best = std::ranges::max(std::views::values(values));
        for (const auto& [label, value] : values) {
            if (value == best && values.size() > 1)
                table.bold.emplace(add_once(labels_, label), column);
        }
        for (std::size_t row = labels_.size(); const char* metric : {"chance", "best_shortcut"}) {
            const auto found =
                scored->estimate(split, {metric, measure_.evaluator, measure_.slice});
            table.rows[row++].back() = found ? fmt::format("{:.1f}", 100 * found->value) : "-";
        }
    }

    void add_task(const TaskGroups& task) {
        for (const std::string& split : headline_splits(task.groups)) {
            const auto has_it = [&](const Group& group) {
                return group.runs[0]->find(split, measure_) != nullptr;
            };
            if (std::ranges::count(task.splits, split) > 0 &&
                std::ranges::any_of(task.groups, has_it))
                add_split(task, split);
        }
        add_column(task, "Learned", [](const Group& group) {
            return group.runs[0]->validation_accuracy
                       ? fmt::format("{}/{}", group.mastered().runs.size(), group.all_seeds())
                       : "-";
        });
    }

    const Tasks& tasks_;
    const Measure& measure_;
    std::vector<std::string> labels_;  // of the first rows
};

}  // namespace

Table paper_table(const std::vector<Group>& groups, const Measure& measure) {
    const Tasks tasks = tasks_or_all(groups);
    Table table = PaperTable(tasks, measure).table;
    table.note = fmt::format(
        "Mean {} over seeds, with the longer arm of its 95% interval.{} Learned: the seeds whose "
        "validation reached evaluation.mastery.",
        measure.metric, table.bold.empty() ? "" : " The highest mean is in bold.");
    if (!is_comparison(tasks)) return table;
    for (const std::string& line : unequal_terms(tasks)) table.note += "\n" + line;
    return table;
}

}  // namespace tomnn::report
