#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace tomnn {

/// What an option can hold. An option's type is the type of its default.
using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                           std::vector<double>, std::vector<std::string>>;

/// How a manifest spells Python's None, for which TOML has no word.
inline const Value none = std::string("none");

/// The value as a manifest would spell it.
std::string to_toml(const Value& value);

/// One declaration drives parsing, validation, help, resolved.toml and the JSON Schema.
/// An option that is added later must default to what the plugin did before: runs that were
/// stored without it count as having that default.
struct Option {
    std::string name;
    Value default_value;
    std::string help;
    double minimum = -std::numeric_limits<double>::infinity();
    double maximum = std::numeric_limits<double>::infinity();
    std::vector<std::string> choices = {};
    bool is_path = false;
    bool takes_list_too = false;
    /// Each of its paths may stand for several files, as files_behind() reads it.
    bool is_file_set = false;
    /// Another option, whose text is the suffix of each file's twin: see twin_of().
    std::string twins_option = {};

    // For the arguments of a Python class.
    std::optional<Value> sample = {};  ///< of its type, where the default is `none`
    bool takes_none = false, takes_any_type = false, is_required = false;
    /// It takes any keys. Its value lists their names, and each is a setting "<name>.<key>".
    bool is_table = false;
    /// It names files of code or weights. Their content identifies a run, and their folders do not.
    bool names_parts = false;

    /// A value of the type that it takes.
    const Value& typical() const { return sample ? *sample : default_value; }

    static Option flag(std::string name, bool value, std::string help);
    static Option integer(std::string name, std::int64_t value, std::string help);
    static Option number(std::string name, double value, std::string help);
    static Option text(std::string name, std::string value, std::string help);
    static Option integers(std::string name, std::vector<std::int64_t> value, std::string help);
    static Option numbers(std::string name, std::vector<double> value, std::string help);
    static Option texts(std::string name, std::vector<std::string> value, std::string help);
    /// A file, empty by default. The host resolves it from the manifest that names it.
    static Option path(std::string name, std::string help);
    static Option paths(std::string name, std::string help);

    /// Both ends are allowed. On a list, these two apply to each element.
    [[nodiscard]] Option range(double low, double high) const;
    [[nodiscard]] Option one_of(std::vector<std::string> allowed) const;
    /// Lets an option of text take a list of text too. Settings::entries() tells which it was
    /// given.
    [[nodiscard]] Option or_list() const;
    /// Lets a path be a folder or a glob too. A run is identified by all their files, and twins.
    [[nodiscard]] Option or_file_set(std::string twins = "") const;
};

using Options = std::vector<Option>;

/// The checked value of every option of one manifest table, defaults included.
class Settings {
  public:
    struct Entry {
        Value value;
        std::string origin;  ///< such as "mine.toml:14"
    };

    Settings() = default;
    /// The defaults of `options`, for the manifest table `table`.
    Settings(std::string table, const Options& options, const std::string& origin = "defaults");

    void set(const std::string& name, Value value, std::string origin = "settings");

    /// These throw std::logic_error for an option that was not declared with that type.
    bool flag(const std::string& name) const { return get<bool>(name); }
    std::int64_t integer(const std::string& name) const { return get<std::int64_t>(name); }
    double number(const std::string& name) const { return get<double>(name); }
    const std::string& text(const std::string& name) const { return get<std::string>(name); }
    const std::vector<std::int64_t>& integers(const std::string& name) const {
        return get<std::vector<std::int64_t>>(name);
    }
    const std::vector<double>& numbers(const std::string& name) const {
        return get<std::vector<double>>(name);
    }
    const std::vector<std::string>& texts(const std::string& name) const {
        return get<std::vector<std::string>>(name);
    }
    std::filesystem::path path(const std::string& name) const { return text(name); }

    /// Throws an InputError that reads "mine.toml:14: model.heads = 24 <complaint>".
    [[noreturn]] void reject(const std::string& name, const std::string& complaint) const;
    /// "model.heads = 24 <complaint>"
    std::string about(const std::string& name, const std::string& complaint) const;

    const std::string& table() const { return table_; }
    const std::map<std::string, Entry>& entries() const { return entries_; }

    /// Hears each remark() on these settings and their copies.
    std::function<void(const std::string&)> on_remark;

  private:
    const Entry& entry(const std::string& name) const;
    template <class Type>
    const Type& get(const std::string& name) const {
        if (const auto* value = std::get_if<Type>(&entry(name).value)) return *value;
        throw std::logic_error("option '" + name + "' is declared with another type");
    }

    std::string table_;
    std::map<std::string, Entry> entries_;
};

}  // namespace tomnn
