// The one place that sees toml++.

// toml++ 3.3 asserts things of its input that bad input breaks, "[[[a]]]" for one, and under
// NDEBUG it turns them into assumptions. With neither, its own checks report the error.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "host/manifest.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

constexpr int max_depth = 16;
constexpr std::size_t max_key_bytes = 256;

struct Source {
    const std::string& name;
    bool with_lines;

    std::string at(std::int64_t line) const {
        return with_lines ? fmt::format("{}:{}", name, line) : name;
    }
    [[noreturn]] void fail(std::int64_t line, std::string_view problem) const {
        throw InputError(fmt::format("{}: {}", at(line), problem));
    }
};

/// Refuses what toml++ cannot take: depth, which it follows down the stack without limit, and
/// non-ASCII characters where it tests for white space, on some of which its table is undefined.
void screen(std::string_view text, const Source& source) {
    const auto fail = [&](std::size_t at, std::string_view problem) {
        source.fail(std::ranges::count(text.substr(0, at), '\n') + 1, problem);
    };
    const auto foreign = [&](std::size_t at) { return at < text.size() && (text[at] & 0x80) != 0; };
    int brackets = 0;
    int dots = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        if (byte == '#') {
            at = std::min(text.find('\n', at), text.size()) - 1;
        } else if (byte == '"' || byte == '\'') {
            const bool long_form = text.substr(at, 3) == std::string(3, byte);
            const std::string closing(long_form ? 3 : 1, byte);
            for (at += closing.size(); at < text.size() && !text.substr(at).starts_with(closing);
                 ++at) {
                if (!long_form && text[at] == '\n') break;
                if (byte != '"' || text[at] != '\\') continue;
                if (foreign(text.find_first_not_of(" \t\r\n", ++at))) {
                    fail(
                        at,
                        "this backslash escapes nothing; write it as \\\\, or use 'single quotes'");
                }
            }
            // A long string may end in up to two quotes of its own.
            for (int extra = 0;
                 long_form && extra < 4 && at + 1 < text.size() && text[at + 1] == byte; ++extra) {
                ++at;
            }
        } else if (foreign(at)) {
            fail(at,
                 "a character outside ASCII, such as a curly quote or a no-break space, stands "
                 "outside a string; "
                 "use plain spaces and put text in \"straight quotes\"");
        } else if (byte == '.' && ++dots >= max_depth) {
            fail(at, fmt::format("a dotted key has more than the limit of {} parts", max_depth));
        } else if ((byte == '[' || byte == '{') && ++brackets > max_depth) {
            fail(at, fmt::format("brackets nest deeper than the limit of {}", max_depth));
        }
        if ((byte == ']' || byte == '}') && brackets > 0) --brackets;
        if (byte == '=' || byte == ',' || byte == '\n') dots = 0;
    }
}

template <class Item>
std::vector<Item> items_of(const toml::array& array) {
    std::vector<Item> items;
    for (const toml::node& item : array) {
        if constexpr (std::is_same_v<Item, double>) {
            items.push_back(item.is_integer() ? static_cast<double>(item.ref<std::int64_t>())
                                              : item.ref<double>());
        } else {
            items.push_back(item.ref<Item>());
        }
    }
    return items;
}

struct Flattener {
    Source source;
    Layer layer = {};

    Entry entry_of(const toml::node& node) const {
        const auto entry = [&](std::optional<Value> value, const char* type) {
            return Entry{std::move(value), type, source.at(node.source().begin.line), {}};
        };
        if (node.is_boolean()) return entry(node.ref<bool>(), "true or false");
        if (node.is_integer()) return entry(node.ref<std::int64_t>(), "a whole number");
        if (node.is_floating_point()) return entry(node.ref<double>(), "a decimal number");
        if (node.is_string()) return entry(node.ref<std::string>(), "text");
        const toml::array* array = node.as_array();
        if (array == nullptr) return entry({}, node.is_table() ? "a table" : "a date or time");
        if (std::ranges::all_of(*array, &toml::node::is_integer)) {
            return entry(items_of<std::int64_t>(*array), "a list of whole numbers");
        }
        if (std::ranges::all_of(*array, &toml::node::is_number)) {
            return entry(items_of<double>(*array), "a list of numbers");
        }
        if (std::ranges::all_of(*array, &toml::node::is_string)) {
            return entry(items_of<std::string>(*array), "a list of text");
        }
        return entry({}, "a nested or mixed list");
    }

    /// Calls `leaf` on everything but tables with content.
    template <class Leaf>
    void walk(const toml::table& table, const std::string& prefix, const Leaf& leaf) const {
        for (const auto& [name, node] : table) {
            const std::string key = prefix + std::string(name.str());
            if (key.size() > max_key_bytes) {
                source.fail(
                    node.source().begin.line,
                    fmt::format("a key is longer than the limit of {} bytes", max_key_bytes));
            }
            if (node.is_table() && !node.as_table()->empty()) {
                walk(*node.as_table(), key + ".", leaf);
            } else {
                leaf(key, node);
            }
        }
    }

    void add(const std::string& key, const toml::node& node) {
        if (!layer.keys.emplace(key, entry_of(node)).second) {
            source.fail(node.source().begin.line, key + " is set twice; remove one");
        }
    }

    void add_evaluators(const toml::node& node) {
        if (!node.is_array()) {
            source.fail(node.source().begin.line,
                        "evaluators must be a list; start each with [[evaluators]]");
        }
        layer.replaces_evaluators = true;
        int number = 0;
        for (const toml::node& item : *node.as_array()) {
            const std::string prefix = fmt::format("evaluators.{}.", number++);
            if (item.is_table() && !item.as_table()->empty()) {
                walk(*item.as_table(), prefix,
                     [&](const std::string& key, const toml::node& leaf) { add(key, leaf); });
            } else {
                add(prefix + "plugin", item);
            }
        }
    }

    void add_sweep(const toml::node& node) {
        const toml::array* axes = node.as_array();
        if (axes == nullptr || !std::ranges::all_of(*axes, &toml::node::is_table)) {
            source.fail(node.source().begin.line,
                        "sweep must be a list of tables; start each axis with [[sweep]]");
        }
        layer.sweep.emplace();
        for (const toml::node& table : *axes) {
            Axis& axis = layer.sweep->emplace_back();
            walk(*table.as_table(), "", [&](const std::string& key, const toml::node& values) {
                const auto line = values.source().begin.line;
                if (!values.is_array() || values.as_array()->empty()) {
                    source.fail(
                        line,
                        fmt::format("the sweep of {} needs a list of values, such as [1, 2]", key));
                }
                if (axis.contains(key)) source.fail(line, key + " is swept twice; remove one");
                const std::size_t size = values.as_array()->size();
                if (!axis.empty() && axis.begin()->second.size() != size) {
                    source.fail(line, fmt::format("{} has {} values and {} has {}. Keys of one "
                                                  "[[sweep]] move together: give them as "
                                                  "many, or cross them in a [[sweep]] each",
                                                  key, size, axis.begin()->first,
                                                  axis.begin()->second.size()));
                }
                for (const toml::node& value : *values.as_array()) {
                    axis[key].push_back(entry_of(value));
                }
            });
        }
    }
};

}  // namespace

Layer parse_layer(std::string_view toml, const std::string& source, bool with_lines) {
    Flattener flattener{{source, with_lines}};
    screen(toml, flattener.source);
    toml::table table;
    try {
        table = toml::parse(toml);
    } catch (const toml::parse_error& error) {
        flattener.source.fail(error.source().begin.line,
                              fmt::format("not valid TOML: {}", error.description()));
    }
    flattener.walk(table, "", [&](const std::string& key, const toml::node& node) {
        if (key == "sweep") return flattener.add_sweep(node);
        if (key == "evaluators") return flattener.add_evaluators(node);
        if (key.starts_with("sweep.") || key == "evaluators.plugin") {
            const std::string name = key.substr(0, key.find('.'));
            flattener.source.fail(
                node.source().begin.line,
                fmt::format("{0} is a list of tables; write [[{0}]] with double brackets", name));
        }
        flattener.add(key, node);
    });
    return std::move(flattener.layer);
}

}  // namespace tomnn::host
