// Which of a file's questions go into which split.

#include "loading.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tomnn/random.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

std::optional<std::string> tag_of(const Item& item, const std::string& name) {
    const tomnn::Tags& tags = item.example.questions[0].tags;
    const auto tag = std::ranges::find(tags, name, &tomnn::Tags::value_type::first);
    return tag != tags.end() ? std::optional(tomnn::to_string(tag->second)) : std::nullopt;
}

}  // namespace

void select_items(std::vector<Items>& of_inputs, const tomnn::Settings& settings) {
    std::map<std::string, std::set<std::string>> wanted;
    for (const std::string_view condition : settings.texts("where")) {
        const std::size_t sign = condition.find('=');
        if (sign == condition.npos)
            settings.reject("where", R"(needs TAG=VALUE, as in ["order=2"])");
        wanted[std::string(tomnn::trim(condition.substr(0, sign)))].emplace(
            tomnn::trim(condition.substr(sign + 1)));
    }
    for (const auto& [tag, values] : wanted) {
        std::set<std::string> known;
        bool leaves_none = false;
        for (Items& items : of_inputs) {
            std::erase_if(items, [&](const Item& item) {
                const auto value = tag_of(item, tag);
                return value && !values.contains(*known.insert(*value).first);
            });
            leaves_none = leaves_none || items.empty();
        }
        if (known.empty()) {
            settings.reject("where", fmt::format("asks for '{}', which is no tag. If it is a "
                                                 "field, add to [task]:\n    tag_fields = {}",
                                                 tag, tomnn::to_toml(std::vector{tag})));
        }
        if (leaves_none || !std::ranges::includes(known, values)) {
            settings.reject("where", fmt::format("has a value that no question has, or leaves a "
                                                 "split empty; '{}' is one of: {:.300}",
                                                 tag, fmt::to_string(fmt::join(known, ", "))));
        }
    }
}

std::uint64_t cluster_key(const Item& item, const std::string& cluster_tag) {
    const std::string tag = tag_of(item, cluster_tag).value_or("");
    for (const std::string* text : {&tag, &item.story, &item.example.context}) {
        if (!text->empty()) return tomnn::Random(0).stream(tomnn::single_spaced(*text)).next();
    }
    return tomnn::Random(0).stream(tomnn::single_spaced(item.example.questions[0].prompt)).next();
}

Items take_validation(Items& training, const tomnn::Settings& settings) {
    const auto key_of = [&](const Item& item) {
        return cluster_key(item, settings.text("cluster_tag"));
    };
    std::map<std::uint64_t, double> sizes;
    for (const Item& item : training) ++sizes[key_of(item)];
    if (sizes.size() < 2)
        settings.reject("validation_share",
                        "needs at least two stories in task.train, which has one");
    // The first story always goes, and the last always stays.
    const double wanted =
        settings.number("validation_share") * static_cast<double>(training.size());
    auto first_kept = std::next(sizes.begin());
    for (double taken = sizes.begin()->second;
         std::next(first_kept) != sizes.end() && taken + first_kept->second / 2 <= wanted;
         ++first_kept)
        taken += first_kept->second;
    const auto held = std::ranges::stable_partition(
        training, [&](const Item& item) { return key_of(item) >= first_kept->first; });
    Items validation(std::make_move_iterator(held.begin()), std::make_move_iterator(held.end()));
    training.erase(held.begin(), held.end());
    return validation;
}

}  // namespace data_file
