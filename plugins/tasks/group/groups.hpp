#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace group {

/// A finite group, whose elements are numbered from the identity, 0.
struct Group {
    static constexpr std::size_t largest = 1024;

    std::vector<std::string> names;
    std::vector<int> table;  ///< [elements, elements]

    int size() const { return static_cast<int>(names.size()); }
    /// First `left`, then `right`.
    int product(int left, int right) const { return table[left * names.size() + right]; }
};

/// "S3", "A5", "Z60", or a direct product such as "A4xZ5". None for any other name, and for a group
/// of one element or of more than Group::largest.
std::optional<Group> group_named(std::string_view name);

}  // namespace group
