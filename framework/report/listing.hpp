#pragma once

#include <algorithm>
#include <vector>

namespace tomnn::report {

/// Adds `item` unless it is there, and returns its place.
template <class Item>
int add_once(std::vector<Item>& items, const Item& item) {
    const auto place = std::ranges::find(items, item) - items.begin();
    if (place == std::ssize(items)) items.push_back(item);
    return static_cast<int>(place);
}

}  // namespace tomnn::report
