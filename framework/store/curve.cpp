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

std::string events_of(std::string_view lines) {
    std::string events;
    for (const std::string_view line : split_text(lines, '\n')) {
        if (line.empty()) continue;
        const Json point = Json::parse(line);
        std::string summary;
        for (const auto& [tag, value] : point.items()) {
            if (tag != "step" && value.is_number()) {
                summary += field(
                    1, sized,
                    field(1, sized, tag) + field(2, fixed32, little_endian(value.get<float>())));
            }
        }
        events += record(field(2, integer, varint(point.at("step"))) + field(5, sized, summary));
    }
    return events;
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

CurveWriter::CurveWriter(const RunFolder& folder)
    : lines_(folder.curve()), events_(folder.events()) {
    events_.write(record(field(3, sized, "brain.Event:2")));
}

void CurveWriter::write(std::string_view lines) {
    const std::string_view added = lines.substr(written_);
    lines_.write(added);
    if (written_ == 0) lines_.cut();
    events_.write(events_of(added));
    written_ = lines.size();
}

void CurveWriter::sync(bool done) {
    lines_.sync();
    if (!done) return;
    events_.cut();
    events_.sync();
}

}  // namespace tomnn::host
