#include "manifest/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "manifest/host_options.hpp"
#include "system/files.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

using Integers = std::vector<std::int64_t>;

/// A whole number may stand for a number, an empty list for any list, and one path for a list.
Value widened(Value value, const Option& option) {
    const auto wants = [&]<class Type>(const Type& /*sample*/) {
        return std::holds_alternative<Type>(option.typical());
    };
    if (const auto* whole = std::get_if<std::int64_t>(&value); whole != nullptr && wants(0.0)) {
        return static_cast<double>(*whole);
    }
    if (const auto* text = std::get_if<std::string>(&value);
        text != nullptr && option.is_path && wants(std::vector<std::string>())) {
        return std::vector<std::string>{*text};
    }
    if (const auto* list = std::get_if<Integers>(&value)) {
        if (wants(std::vector<double>())) return std::vector<double>(list->begin(), list->end());
        if (list->empty() && wants(std::vector<std::string>())) return std::vector<std::string>();
    }
    return value;
}

template <class Visit>
void each_item(Value& value, const Visit& visit) {
    std::visit(
        [&]<class Type>(Type& held) {
            if constexpr (std::is_arithmetic_v<Type> || std::is_same_v<Type, std::string>) {
                visit(held);
            } else {
                for (auto& item : held) visit(item);
            }
        },
        value);
}

}  // namespace

Value checked_value(const Option& option, const std::string& key, const Entry& entry) {
    const auto fail = [&](const std::string& problem) {
        const std::string shown =
            entry.value ? fmt::format(" = {:.200}", to_toml(*entry.value)) : "";
        return InputError(fmt::format("{}: {}{} {}", entry.origin, key, shown, problem));
    };
    const std::optional<Value> plain =
        entry.value || entry.bare_word.empty() ? entry.value : entry.bare_word;
    if (plain && (option.takes_any_type || (option.takes_none && *plain == none))) return *plain;
    if (option.takes_any_type)
        throw fail(fmt::format("is {}; it needs {}", entry.type, type_of(option)));
    if (option.takes_list_too && entry.value) {
        if (std::holds_alternative<std::vector<std::string>>(*entry.value)) return *entry.value;
        if (const auto* numbers = std::get_if<Integers>(&*entry.value)) {
            std::vector<std::string> texts;
            for (const std::int64_t number : *numbers) texts.push_back(std::to_string(number));
            return texts;
        }
    }
    // "--set name=2026" means text, although it reads as a number.
    const bool as_typed = !entry.bare_word.empty() &&
                          (option.is_path || std::holds_alternative<std::string>(option.typical()));
    const std::optional<Value> given = as_typed ? entry.bare_word : entry.value;
    Value value = given ? widened(*given, option) : Value();
    if (!given || value.index() != option.typical().index()) {
        throw fail(fmt::format("is {}; it needs {}, such as {}", entry.type, type_of(option),
                               to_toml(option.typical())));
    }
    each_item(value, [&]<class Item>(Item& item) {
        if constexpr (std::is_same_v<Item, std::string>) {
            if (!option.choices.empty() &&
                std::ranges::find(option.choices, item) == option.choices.end()) {
                throw fail(fmt::format("is not one of {}; did you mean \"{}\"?",
                                       allowed_for(option), nearest(item, option.choices)));
            }
            if (!option.is_path || item.empty()) return;
            std::error_code error;
            const std::filesystem::path path =
                std::filesystem::weakly_canonical(entry.folder / item, error);
            item = error ? (entry.folder / item).string() : path.string();
            // A stored run must still open after the folder of a plugin, or its start, has gone.
            if (key != "plugin_path" && key != "train.start_from" &&
                !(option.is_file_set ? leads_somewhere(item)
                                     : std::filesystem::exists(item, error))) {
                throw fail(
                    fmt::format("names {}, which does not exist; a relative path starts from {}",
                                item, entry.folder.string()));
            }
        } else if constexpr (!std::is_same_v<Item, bool>) {
            const auto number = static_cast<double>(item);
            if (!std::isfinite(number)) throw fail("is not a finite number");
            if (number < option.minimum || number > option.maximum) {
                throw fail("is out of range; it goes from " + allowed_for(option));
            }
        }
    });
    return value;
}

void reject_unknown(const std::string& key, const Entry& entry,
                    const std::vector<std::string>& known) {
    const auto leaf = [](const std::string& dotted) {
        return dotted.substr(dotted.rfind('.') + 1);
    };
    const auto inside = std::ranges::find_if(
        known, [&](const std::string& other) { return other.starts_with(key + "."); });
    if (inside != known.end()) {
        throw InputError(fmt::format("{}: {} is a table, not {}; set a key in it, such as {}",
                                     entry.origin, key, entry.type, *inside));
    }
    // The right key under the wrong table is the likelier slip.
    std::vector<std::string> same_leaf;
    std::ranges::copy_if(known, std::back_inserter(same_leaf),
                         [&](const std::string& other) { return leaf(other) == leaf(key); });
    const std::string guess = nearest(key, same_leaf.empty() ? known : same_leaf);
    throw InputError(fmt::format("{}: unknown key {}{}", entry.origin, key,
                                 guess.empty() ? "" : "; did you mean " + guess + "?"));
}

}  // namespace tomnn::host
