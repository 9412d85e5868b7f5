#include "report/csv_files.hpp"

#include <fstream>

#include "report/summary.hpp"
#include "store/training_log.hpp"

namespace tomnn::report {
namespace {

/// What the two files share. Each line is left open.
class Columns {
  public:
    explicit Columns(const std::vector<Run>& runs) {
        for (const Run& run : runs) {
            for (const std::string& key : run.swept) add_once(keys_, key);
        }
    }

    std::string header() const {
        std::vector<std::string> cells{"run", "seed"};
        cells.insert(cells.end(), keys_.begin(), keys_.end());
        cells.insert(cells.end(),
                     {"evaluator", "split", "slice", "metric", "value", "count", "low", "high"});
        return open_line(cells);
    }

    std::string of(const Run& run) const {
        const host::Description& settings = run.identity.settings;
        std::vector<std::string> cells{run.folder.name(), settings.at("seed")};
        for (const std::string& key : keys_)
            cells.push_back(settings.contains(key) ? host::unquoted(settings.at(key)) : "");
        return open_line(cells) + ",";
    }

    static std::string of(const Row& row) {
        const auto& [value, count, low, high] = row.estimate;
        return open_line({row.evaluator, row.split, row.slice, row.metric, exact(value),
                          std::to_string(count), exact(low), exact(high)});
    }

  private:
    static std::string open_line(const std::vector<std::string>& cells) {
        std::string line = csv_line(cells);
        line.pop_back();
        return line;
    }

    std::vector<std::string> keys_;
};

/// With an empty trace for each metric that an evaluator follows.
History wanted_of(const Run& run) {
    History history;
    for (const host::Explanation& explanation : run.explanations) {
        for (const Plot& plot : explanation.plots) {
            if (plot.form != Form::over_steps) continue;
            for (const Datum& datum : plot.data) {
                history.traces[{explanation.evaluator, datum.metric.split, datum.metric.slice,
                                datum.metric.name}];
            }
        }
    }
    return history;
}

void follow(History& history, std::int64_t step, const Row& row) {
    const bool headline = row.evaluator == Measure().evaluator && row.metric == Measure().metric &&
                          (row.slice == "all" || row.slice == "worst_share");
    if (headline) add_once(history.splits, row.split);
    const std::tuple key(row.evaluator, row.split, row.slice, row.metric);
    if (headline || history.traces.contains(key)) history.traces[key][step] = row.estimate;
}

}  // namespace

void write_results_csv(const std::vector<Run>& runs, const fs::path& file) {
    const Columns columns(runs);
    std::string text = columns.header() + "\n";
    for (const Run& run : runs) {
        const std::string start = columns.of(run);
        for (const Row& row : run.rows) text += start + Columns::of(row) + "\n";
    }
    host::write_file(file, text);
}

Histories write_history_csv(const std::vector<Run>& runs, const fs::path& file) {
    const Columns columns(runs);
    Histories histories;
    std::optional<host::AtomicFile> target;
    for (const Run& run : runs) {
        std::ifstream lines(run.folder.history());
        if (!lines) continue;
        if (!target) target.emplace(file).write(columns.header() + ",step\n");
        History& history = histories[&run] = wanted_of(run);
        const std::string start = columns.of(run);
        for (std::string line; std::getline(lines, line);) {
            try {
                const auto [step, metrics] = host::Json::parse(line).get<host::HistoryPoint>();
                std::string text;
                for (const auto& [evaluator, metric] : metrics) {
                    const Row row{evaluator, metric.split, metric.slice, metric.name,
                                  metric.estimate};
                    text += start + Columns::of(row) + "," + std::to_string(step) + "\n";
                    follow(history, step, row);
                }
                target->write(text);
            } catch (const host::Json::exception&) {
                if (!run.finished) break;  // it is being written
                throw host::DamagedFile(run.folder.history().string() + " is damaged" +
                                        std::string(host::rebuild_advice));
            }
        }
    }
    if (target) target->commit();
    return histories;
}

}  // namespace tomnn::report
