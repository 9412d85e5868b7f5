#include "json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "tomnn/error.hpp"

namespace data_file {
namespace {

constexpr int max_nesting = 64;

std::size_t non_number_at(std::string_view text) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word)) return word.size();
    }
    return 0;
}

std::size_t long_integer_at(std::string_view text) {
    constexpr std::size_t safe_digits = 18;
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789+-.eE"));
    const std::string_view digits = number.substr(number.starts_with('-') ? 1 : 0);
    const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
    return whole && digits.size() > safe_digits ? number.size() : 0;
}

/// Refuses nesting that would overflow the stack, and rewrites what JSON's parser would not take.
std::string screen(std::string_view text, const std::string& source, std::int64_t line,
                   bool keep_digits) {
    std::string screened;
    std::size_t copied = 0;
    int depth = 0;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        line += byte == '\n' ? 1 : 0;
        if (quoted && byte == '\\') ++at;
        if (byte == '"') quoted = !quoted;
        if (quoted) continue;
        if (const std::size_t length = at < copied ? 0 : non_number_at(text.substr(at))) {
            screened.append(text.substr(copied, at - copied)).append("null");
            copied = at + length;
        }
        const bool starts_value =
            at > 0 && std::string_view(":,[ \t\n").find(text[at - 1]) != std::string_view::npos;
        if (const std::size_t length = keep_digits && starts_value && at >= copied
                                           ? long_integer_at(text.substr(at))
                                           : 0) {
            screened +=
                fmt::format("{}\"{}\"", text.substr(copied, at - copied), text.substr(at, length));
            copied = at + length;
        }
        if (byte == '[' || byte == '{') ++depth;
        if (byte == ']' || byte == '}') --depth;
        if (depth > max_nesting) {
            throw tomnn::InputError(fmt::format("{}:{}: JSON nests deeper than the limit of {}",
                                                source, line, max_nesting));
        }
    }
    screened.append(text.substr(copied));
    return screened;
}

/// As the library's own builder, whose search for each key crawls in a table of many rows.
class Builder : public nlohmann::json_sax<Json> {
  public:
    Json root;
    bool repeats_outer_key = false;
    std::size_t fault_at = 0;
    std::string fault;

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override {
        return add(value);
    }
    bool string(string_t& value) override { return add(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
    bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
    bool end_object() override { return end_array(); }
    bool end_array() override {
        open_.pop_back();
        return true;
    }
    bool key(string_t& name) override {
        auto& fields = open_.back().value->get_ref<Json::object_t&>();
        const auto [known, added] = open_.back().places.try_emplace(name, fields.size());
        if (added) fields.emplace_back(name, nullptr);
        repeats_outer_key = repeats_outer_key || (!added && open_.size() == 1);
        next_ = &std::next(fields.begin(), known->second)->second;
        return true;
    }
    bool parse_error(std::size_t at, const std::string& /*token*/,
                     const Json::exception& error) override {
        constexpr int number_overflow = 406;
        const std::string_view message = error.what();
        const std::size_t start = message.find(": ") + 2;
        fault_at = at;
        fault = error.id == number_overflow
                    ? "a number is too large; put it in quotes"
                    : fmt::format("not valid JSON: {}",
                                  message.substr(start, message.find("; last read") - start));
        return false;
    }

  private:
    struct Open {
        Json* value;
        std::unordered_map<std::string, std::ptrdiff_t> places = {};
    };
    bool add(Json value) {
        if (!open_.empty() && open_.back().value->is_array())
            next_ = &open_.back().value->emplace_back();
        *next_ = std::move(value);
        return true;
    }
    bool open(Json value) {
        add(std::move(value));
        open_.push_back({next_});
        return true;
    }

    Json* next_ = &root;
    std::vector<Open> open_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& source, std::int64_t first_line,
                bool keep_digits) {
    using tomnn::InputError;
    const std::string screened = screen(text, source, first_line, keep_digits);
    Builder builder;
    if (!Json::sax_parse(screened, &builder)) {
        const auto before = std::string_view(screened).substr(0, builder.fault_at - 1);
        throw InputError(fmt::format("{}:{}: {}", source,
                                     first_line + std::ranges::count(before, '\n'), builder.fault));
    }
    if (!builder.repeats_outer_key) return std::move(builder.root);
    throw InputError(
        fmt::format("{}:{}: the object has a key twice; rename or remove one", source, first_line));
}

}  // namespace data_file
