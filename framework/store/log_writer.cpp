#include "store/log_writer.hpp"

#include <chrono>
#include <cmath>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// A metric with very many slices would bury the others, and is shown for whole splits alone.
std::string scalars_of(const std::vector<MetricRow>& rows) {
    constexpr int most_slices = 32;
    const auto name_of = [](const MetricRow& row) {
        const std::string& name = row.metric.name;
        return (name == row.evaluator ? name : row.evaluator + "." + name) + "/" + row.metric.split;
    };
    std::map<std::string, int> slices;
    for (const MetricRow& row : rows) ++slices[name_of(row)];
    std::string scalars;
    for (const MetricRow& row : rows) {
        const Metric& metric = row.metric;
        if (metric.slice == "all") {
            scalars += scalar(name_of(row), metric.estimate.value);
        } else if (slices[name_of(row)] <= most_slices) {
            scalars += scalar(name_of(row) + "/" + metric.slice, metric.estimate.value);
        }
    }
    return scalars;
}

std::string event_of(const CurvePoint& point) {
    std::string summary;
    for (const auto& [tag, value] : point.values()) {
        if (std::isfinite(value)) summary += scalar(tag, value);
    }
    return scalars_event(point.step, summary);
}

std::string event_of(const HistoryPoint& point) {
    return scalars_event(point.step, scalars_of(point.metrics));
}

}  // namespace

LogWriter::LogWriter(const RunFolder& folder)
    : history_file_(folder.history()), lines_(folder.curve()), events_(folder.events()) {
    if (fs::exists(history_file_)) history_.emplace(history_file_);
    const MappedFile stored(folder.events());
    std::string_view bytes = stored.bytes();
    earlier_events_ = take_events(bytes);
    events_.write(next_record(version_event()));
}

std::string LogWriter::next_record(std::string content) {
    const std::size_t place = event_count_++;
    if (place < earlier_events_.size() && earlier_events_[place].time &&
        earlier_events_[place].content == content) {
        return record_of(earlier_events_[place]);
    }
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    return record_of({std::move(content), now.count()});
}

void LogWriter::write(const TrainingLog& log) {
    std::string curve, history, events;
    const auto add = [&](const auto& point, std::string& lines) {
        lines += line_of(point);
        events += next_record(event_of(point));
    };
    const auto add_history_before = [&](std::int64_t step) {
        while (history_points_ < log.history.size() && log.history[history_points_].step < step)
            add(log.history[history_points_++], history);
    };
    while (curve_points_ < log.curve.size()) {
        add_history_before(log.curve[curve_points_].step);
        add(log.curve[curve_points_++], curve);
    }
    add_history_before(INT64_MAX);
    lines_.write(curve);
    if (!history.empty() && !history_) history_.emplace(history_file_);
    if (history_) history_->write(history);
    if (bytes_ == 0) lines_.cut();
    if (bytes_ == 0 && history_) history_->cut();
    events_.write(events);
    bytes_ += curve.size() + history.size();
}

void LogWriter::sync(bool done) {
    lines_.sync();
    if (history_) history_->sync();
    if (!done) return;
    events_.cut();
    events_.sync();
}

}  // namespace tomnn::host
