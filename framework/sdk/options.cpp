#include "tomnn/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tomnn/error.hpp"
#include "tomnn/task.hpp"

namespace tomnn {
namespace {

std::string spell(bool value) { return value ? "true" : "false"; }
std::string spell(std::int64_t value) { return std::to_string(value); }

std::string spell(double value) {
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string spell(const std::string& value) {
    std::string text = "\"";
    for (const char byte : value) {
        if (byte == '"' || byte == '\\') {
            text += {'\\', byte};
        } else if ((byte >= 0 && byte < ' ') || byte == 0x7f) {
            text += fmt::format("\\u{:04x}", static_cast<int>(byte));
        } else {
            text += byte;
        }
    }
    return text + '"';
}

template <class Item>
std::string spell(const std::vector<Item>& items) {
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (const Item& item : items) parts.push_back(spell(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace

std::string to_toml(const Value& value) {
    return std::visit([](const auto& held) { return spell(held); }, value);
}

std::string to_string(const Scalar& scalar) {
    const auto* text = std::get_if<std::string>(&scalar);
    return text != nullptr ? *text : std::to_string(std::get<std::int64_t>(scalar));
}

Option Option::flag(std::string name, bool value, std::string help) {
    return {std::move(name), value, std::move(help)};
}
Option Option::integer(std::string name, std::int64_t value, std::string help) {
    return {std::move(name), value, std::move(help)};
}
Option Option::number(std::string name, double value, std::string help) {
    return {std::move(name), value, std::move(help)};
}
Option Option::text(std::string name, std::string value, std::string help) {
    return {std::move(name), std::move(value), std::move(help)};
}
Option Option::integers(std::string name, std::vector<std::int64_t> value, std::string help) {
    return {std::move(name), std::move(value), std::move(help)};
}
Option Option::numbers(std::string name, std::vector<double> value, std::string help) {
    return {std::move(name), std::move(value), std::move(help)};
}
Option Option::texts(std::string name, std::vector<std::string> value, std::string help) {
    return {std::move(name), std::move(value), std::move(help)};
}
Option Option::path(std::string name, std::string help) {
    return {.name = std::move(name),
            .default_value = std::string(),
            .help = std::move(help),
            .is_path = true};
}
Option Option::paths(std::string name, std::string help) {
    return {.name = std::move(name),
            .default_value = std::vector<std::string>(),
            .help = std::move(help),
            .is_path = true};
}

Option Option::range(double low, double high) const {
    Option option = *this;
    option.minimum = low;
    option.maximum = high;
    return option;
}

Option Option::one_of(std::vector<std::string> allowed) const {
    Option option = *this;
    option.choices = std::move(allowed);
    return option;
}

Option Option::or_file_set(std::string twins) const {
    Option option = *this;
    option.is_file_set = true;
    option.twins_option = std::move(twins);
    return option;
}

Option Option::or_list() const {
    Option option = *this;
    option.takes_list_too = true;
    return option;
}

Settings::Settings(std::string table, const Options& options, const std::string& origin)
    : table_(std::move(table)) {
    for (const Option& option : options) set(option.name, option.default_value, origin);
}

void Settings::set(const std::string& name, Value value, std::string origin) {
    entries_[name] = {std::move(value), std::move(origin)};
}

const Settings::Entry& Settings::entry(const std::string& name) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    throw std::logic_error(fmt::format("option '{}' is read but not declared", name));
}

std::string Settings::about(const std::string& name, const std::string& complaint) const {
    return fmt::format("{}{}{} = {} {}", table_, table_.empty() ? "" : ".", name,
                       to_toml(entry(name).value), complaint);
}

void Settings::reject(const std::string& name, const std::string& complaint) const {
    throw InputError(entry(name).origin + ": " + about(name, complaint));
}

}  // namespace tomnn
