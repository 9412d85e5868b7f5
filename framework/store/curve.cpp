#include "store/curve.hpp"

#include <chrono>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// A metric with very many slices would bury the others, and is shown for whole splits alone.
std::string scalars_of(const std::vector<Finding>& findings) {
    constexpr int most_slices = 32;
    const auto name_of = [](const Finding& finding) {
        const std::string& name = finding.metric.name;
        return (name == finding.evaluator ? name : finding.evaluator + "." + name) + "/" +
               finding.metric.split;
    };
    std::map<std::string, int> slices;
    for (const Finding& finding : findings) ++slices[name_of(finding)];
    std::string scalars;
    for (const Finding& finding : findings) {
        const Metric& metric = finding.metric;
        if (metric.slice == "all") {
            scalars += scalar(name_of(finding), metric.estimate.value);
        } else if (slices[name_of(finding)] <= most_slices) {
            scalars += scalar(name_of(finding) + "/" + metric.slice, metric.estimate.value);
        }
    }
    return scalars;
}

std::string event_of(std::string_view line) {
    const Json point = Json::parse(line);
    std::string summary = is_history_line(line) ? scalars_of(findings_in(point.at("metrics"))) : "";
    for (const auto& [tag, value] : point.items()) {
        if (tag != "step" && value.is_number()) summary += scalar(tag, value.get<double>());
    }
    return scalars_event(point.at("step"), summary);
}

}  // namespace

std::string curve_line(const CurvePoint& point) {
    Json line{{"step", point.step},
              {"loss", point.loss},
              {"learning_rate", point.learning_rate},
              {"gradient_norm", point.gradient_norm}};
    if (point.validation_accuracy) line["validation_accuracy"] = *point.validation_accuracy;
    if (point.validation_loss) line["validation_loss"] = *point.validation_loss;
    return dump(line) + "\n";
}

std::string history_line(std::int64_t step, const std::vector<Finding>& findings) {
    return dump({{"step", step}, {"metrics", json_of(findings)}}) + "\n";
}

bool is_history_line(std::string_view line) {
    return line.substr(line.find(',') + 1).starts_with(R"("metrics")");
}

CurveWriter::CurveWriter(const RunFolder& folder)
    : history_file_(folder.history()), lines_(folder.curve()), events_(folder.events()) {
    if (fs::exists(history_file_)) history_.emplace(history_file_);
    const MappedFile stored(folder.events());
    std::string_view bytes = stored.bytes();
    earlier_events_ = take_events(bytes);
    events_.write(next_record(version_event()));
}

std::string CurveWriter::next_record(std::string content) {
    const std::size_t place = event_count_++;
    if (place < earlier_events_.size() && earlier_events_[place].time &&
        earlier_events_[place].content == content) {
        return record_of(earlier_events_[place]);
    }
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    return record_of({std::move(content), now.count()});
}

void CurveWriter::write(std::string_view lines) {
    std::string curve, history, events;
    for (const std::string_view line : split_text(lines.substr(written_), '\n')) {
        if (line.empty()) continue;
        (is_history_line(line) ? history : curve).append(line).append("\n");
        events += next_record(event_of(line));
    }
    lines_.write(curve);
    if (!history.empty() && !history_) history_.emplace(history_file_);
    if (history_) history_->write(history);
    if (written_ == 0) lines_.cut();
    if (written_ == 0 && history_) history_->cut();
    events_.write(events);
    written_ = lines.size();
}

void CurveWriter::sync(bool done) {
    lines_.sync();
    if (history_) history_->sync();
    if (!done) return;
    events_.cut();
    events_.sync();
}

}  // namespace tomnn::host
