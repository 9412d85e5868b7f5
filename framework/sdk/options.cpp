#include "tomnn/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tomnn/error.hpp"
#include "tomnn/remarks.hpp"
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

Option declare(std::string name, Value value, std::string help, bool is_path = false) {
    Option option;
    option.name = std::move(name);
    option.default_value = std::move(value);
    option.help = std::move(help);
    option.is_path = is_path;
    return option;
}

const Settings::Entry& find(const Settings& settings, const std::string& name) {
    const auto found = settings.entries().find(name);
    if (found != settings.entries().end()) return found->second;
    throw std::logic_error(fmt::format("option '{}' is read but not declared", name));
}

std::string about(const Settings& settings, const std::string& name, const std::string& complaint) {
    return fmt::format("{}{}{} = {} {}", settings.table(), settings.table().empty() ? "" : ".",
                       name, to_toml(find(settings, name).value), complaint);
}

template <class Type>
const Type& get(const Settings& settings, const std::string& name) {
    if (const auto* value = std::get_if<Type>(&find(settings, name).value)) return *value;
    throw std::logic_error(fmt::format("option '{}' is declared with another type", name));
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
    return declare(std::move(name), value, std::move(help));
}
Option Option::integer(std::string name, std::int64_t value, std::string help) {
    return declare(std::move(name), value, std::move(help));
}
Option Option::number(std::string name, double value, std::string help) {
    return declare(std::move(name), value, std::move(help));
}
Option Option::text(std::string name, std::string value, std::string help) {
    return declare(std::move(name), std::move(value), std::move(help));
}
Option Option::integers(std::string name, std::vector<std::int64_t> value, std::string help) {
    return declare(std::move(name), std::move(value), std::move(help));
}
Option Option::numbers(std::string name, std::vector<double> value, std::string help) {
    return declare(std::move(name), std::move(value), std::move(help));
}
Option Option::texts(std::string name, std::vector<std::string> value, std::string help) {
    return declare(std::move(name), std::move(value), std::move(help));
}
Option Option::path(std::string name, std::string help) {
    return declare(std::move(name), std::string(), std::move(help), true);
}
Option Option::paths(std::string name, std::string help) {
    return declare(std::move(name), std::vector<std::string>(), std::move(help), true);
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

bool Settings::flag(const std::string& name) const { return get<bool>(*this, name); }
std::int64_t Settings::integer(const std::string& name) const {
    return get<std::int64_t>(*this, name);
}
double Settings::number(const std::string& name) const { return get<double>(*this, name); }
const std::string& Settings::text(const std::string& name) const {
    return get<std::string>(*this, name);
}
const std::vector<std::int64_t>& Settings::integers(const std::string& name) const {
    return get<std::vector<std::int64_t>>(*this, name);
}
const std::vector<double>& Settings::numbers(const std::string& name) const {
    return get<std::vector<double>>(*this, name);
}
const std::vector<std::string>& Settings::texts(const std::string& name) const {
    return get<std::vector<std::string>>(*this, name);
}

void Settings::reject(const std::string& name, const std::string& complaint) const {
    throw InputError(find(*this, name).origin + ": " + about(*this, name, complaint));
}

void remark(const Settings& settings, const std::string& name, const std::string& complaint) {
    if (settings.on_remark) settings.on_remark(about(settings, name, complaint));
}

}  // namespace tomnn
