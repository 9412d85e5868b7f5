#pragma once

// TensorBoard's event files.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tomnn::host {

struct Event {
    std::string content;              ///< its protobuf fields, but for the time
    std::optional<double> time = {};  ///< in seconds since 1970; format 2 has none
};

/// The content of the event that a file starts with.
std::string version_event();
/// The content of an event, from scalar()s that follow one another.
std::string scalars_event(std::int64_t step, const std::string& scalars);
std::string scalar(const std::string& tag, double value);

/// As it stands in a file.
std::string record_of(const Event& event);
/// The events up to the first that is cut short or damaged. `bytes` keeps what is left.
std::vector<Event> take_events(std::string_view& bytes);
/// The file as it would be without times, which is the same for two runs of one manifest.
std::string without_times(std::string_view bytes);

}  // namespace tomnn::host
