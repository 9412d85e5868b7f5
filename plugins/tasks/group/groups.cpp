#include "groups.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "tomnn/text.hpp"

namespace group {
namespace {

template <class Product>
Group tabulated(std::vector<std::string> names, const Product& product) {
    Group group{std::move(names), {}};
    for (int left = 0; left < group.size(); ++left) {
        for (int right = 0; right < group.size(); ++right)
            group.table.push_back(product(left, right));
    }
    return group;
}

Group cyclic(int size) {
    std::vector<std::string> names(size);
    for (int element = 0; element < size; ++element) names[element] = std::to_string(element);
    return tabulated(names, [=](int left, int right) { return (left + right) % size; });
}

bool is_even(const std::string& images) {
    std::int64_t inversions = 0;
    for (auto at = images.begin(); at != images.end(); ++at)
        inversions += std::count_if(at, images.end(), [&](char later) { return later < *at; });
    return inversions % 2 == 0;
}

/// A permutation's name lists where 1, 2 and so on go.
Group permutations(int points, bool even_only) {
    std::vector<std::string> names;
    std::string images = std::string("123456").substr(0, points);
    for (bool more = true; more; more = std::ranges::next_permutation(images).found) {
        if (!even_only || is_even(images)) names.push_back(images);
    }
    return tabulated(names, [&](int left, int right) {
        std::string both = names[left];
        for (char& image : both) image = names[right][image - '1'];
        return static_cast<int>(std::ranges::lower_bound(names, both) - names.begin());
    });
}

Group direct_product(const Group& first, const Group& second) {
    std::vector<std::string> names;
    for (const std::string& one : first.names) {
        for (const std::string& other : second.names)
            names.emplace_back(one).append("_").append(other);
    }
    const int size = second.size();
    return tabulated(names, [&](int left, int right) {
        return first.product(left / size, right / size) * size +
               second.product(left % size, right % size);
    });
}

std::optional<Group> factor_named(std::string_view name) {
    constexpr int most_points = 6;
    if (name.empty()) return std::nullopt;
    int number = 0;
    const auto [end, error] = std::from_chars(name.begin() + 1, name.end(), number);
    if (error != std::errc() || end != name.end() || number < 2) return std::nullopt;
    if (name[0] == 'Z' && std::cmp_less_equal(number, Group::largest)) return cyclic(number);
    if (number > most_points || (name[0] != 'S' && (name[0] != 'A' || number < 3)))
        return std::nullopt;
    return permutations(number, name[0] == 'A');
}

}  // namespace

std::optional<Group> group_named(std::string_view name) {
    std::optional<Group> whole;
    for (const std::string_view part : tomnn::split_text(name, 'x')) {
        const std::optional<Group> factor = factor_named(part);
        if (!factor || (whole && whole->names.size() * factor->names.size() > Group::largest))
            return std::nullopt;
        whole = whole ? direct_product(*whole, *factor) : *factor;
    }
    return whole;
}

}  // namespace group
