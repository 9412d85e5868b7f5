#include "store/curve.hpp"

#include <array>
#include <bit>
#include <boost/crc.hpp>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

// An event file needs three protobuf messages with seven fields between them, which is not worth
// tying the host to one build of libprotobuf.

template <class Number>
std::string little_endian(Number number) {
    const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
    return {bytes.begin(), bytes.end()};
}

std::string varint(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    return bytes + static_cast<char>(number);
}

enum Wire : std::uint8_t { integer = 0, sized = 2, fixed32 = 5 };

std::string field(int number, Wire wire, const std::string& bytes) {
    return varint(number << 3 | wire) + (wire == sized ? varint(bytes.size()) : "") + bytes;
}

std::string with_checksum(const std::string& bytes) {
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> castagnoli;
    castagnoli.process_bytes(bytes.data(), bytes.size());
    return bytes + little_endian(std::rotr<std::uint32_t>(castagnoli.checksum(), 15) + 0xa282ead8U);
}

std::string record(const std::string& event) {
    return with_checksum(little_endian<std::uint64_t>(event.size())) + with_checksum(event);
}

std::string scalar(const std::string& tag, double value) {
    return field(
        1, sized,
        field(1, sized, tag) + field(2, fixed32, little_endian(static_cast<float>(value))));
}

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
    return record(field(2, integer, varint(point.at("step"))) + field(5, sized, summary));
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
    events_.write(record(field(3, sized, "brain.Event:2")));
}

void CurveWriter::write(std::string_view lines) {
    std::string curve, history, events;
    for (const std::string_view line : split_text(lines.substr(written_), '\n')) {
        if (line.empty()) continue;
        (is_history_line(line) ? history : curve).append(line).append("\n");
        events += event_of(line);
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
