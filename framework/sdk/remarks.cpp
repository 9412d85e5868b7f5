#include "tomnn/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tomnn {
namespace {

thread_local std::vector<std::string> remarks_made;

}  // namespace

void remark(const Settings& settings, const std::string& name, const std::string& complaint) {
    std::string text =
        fmt::format("{}{}{} = {} {}", settings.table(), settings.table().empty() ? "" : ".", name,
                    to_toml(settings.entries().at(name).value), complaint);
    if (std::ranges::count(remarks_made, text) == 0) remarks_made.push_back(std::move(text));
}

std::vector<std::string> take_remarks() { return std::exchange(remarks_made, {}); }

}  // namespace tomnn
