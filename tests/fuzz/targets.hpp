#pragma once

// One function for each parser that we wrote. Any input must be accepted, or refused with an
// InputError. The fuzzer calls these, and so does the unit test that replays corpus/.

#include <map>
#include <string>
#include <string_view>

namespace fuzz {

const std::map<std::string, void (*)(std::string_view)>& targets();

/// Lets every exception but InputError out.
void feed(void (*target)(std::string_view), std::string_view input);

}  // namespace fuzz
