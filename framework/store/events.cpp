#include "store/events.hpp"

#include <array>
#include <bit>
#include <boost/crc.hpp>
#include <cstring>

namespace tomnn::host {
namespace {

// An event file needs three protobuf messages with eight fields between them, which is not worth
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

enum Wire : std::uint8_t { integer = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

std::string field(int number, Wire wire, const std::string& bytes) {
    return varint(number << 3 | wire) + (wire == sized ? varint(bytes.size()) : "") + bytes;
}

std::string with_checksum(const std::string& bytes) {
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> castagnoli;
    castagnoli.process_bytes(bytes.data(), bytes.size());
    return bytes + little_endian(std::rotr<std::uint32_t>(castagnoli.checksum(), 15) + 0xa282ead8U);
}

template <class Number>
Number number_at(std::string_view bytes, std::size_t at) {
    Number number{};
    std::memcpy(&number, &bytes[at], sizeof number);
    return number;
}

}  // namespace

std::string version_event() { return field(3, sized, "brain.Event:2"); }

std::string scalars_event(std::int64_t step, const std::string& scalars) {
    return field(2, integer, varint(step)) + field(5, sized, scalars);
}

std::string scalar(const std::string& tag, double value) {
    return field(
        1, sized,
        field(1, sized, tag) + field(2, fixed32, little_endian(static_cast<float>(value))));
}

std::string record_of(const Event& event) {
    const std::string message =
        (event.time ? field(1, fixed64, little_endian(*event.time)) : "") + event.content;
    return with_checksum(little_endian<std::uint64_t>(message.size())) + with_checksum(message);
}

std::vector<Event> take_events(std::string_view& bytes) {
    constexpr std::size_t head = 12, frame = 16, time_field = 9;
    std::vector<Event> events;
    while (bytes.size() >= frame) {
        const auto size = number_at<std::uint64_t>(bytes, 0);
        if (size > bytes.size() - frame) break;
        const std::string_view message = bytes.substr(head, size);
        const bool timed = size >= time_field && message.starts_with(field(1, fixed64, ""));
        Event event{std::string(message.substr(timed ? time_field : 0))};
        if (timed) event.time = number_at<double>(message, 1);
        if (!bytes.starts_with(record_of(event))) break;
        events.push_back(std::move(event));
        bytes.remove_prefix(size + frame);
    }
    return events;
}

std::string without_times(std::string_view bytes) {
    std::string timeless;
    for (const Event& event : take_events(bytes)) timeless += record_of({event.content});
    return timeless.append(bytes);
}

}  // namespace tomnn::host
