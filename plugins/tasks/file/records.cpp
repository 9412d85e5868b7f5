#include "records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using tomnn::InputError;

constexpr int max_nesting = 64;
constexpr std::size_t max_fields = 1024;

/// Refuses nesting that would overflow the stack, and objects whose look-ups would crawl.
void check_shape(std::string_view text, const std::string& source, std::int64_t line) {
    std::vector<std::size_t> fields;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        line += byte == '\n' ? 1 : 0;
        if (quoted && byte == '\\') ++at;
        if (byte == '"') quoted = !quoted;
        if (quoted) continue;
        if (byte == '[' || byte == '{') fields.push_back(0);
        if ((byte == ']' || byte == '}') && !fields.empty()) fields.pop_back();
        if (fields.size() > max_nesting) {
            throw InputError(fmt::format("{}:{}: JSON nests deeper than the limit of {}", source,
                                         line, max_nesting));
        }
        if (byte == ':' && !fields.empty() && ++fields.back() > max_fields) {
            throw InputError(fmt::format(
                "{}:{}: an object has more than the limit of {} fields; save the records as a list",
                source, line, max_fields));
        }
    }
}

struct Record {
    const Json& json;
    const std::string& place;

    const Json* find(const std::string& name) const {
        if (const auto exact = json.find(name); exact != json.end()) return &*exact;
        const Json* found = nullptr;
        for (auto field = json.begin(); field != json.end(); ++field) {
            if (!same_name(field.key(), name)) continue;
            if (found != nullptr) {
                throw InputError(
                    fmt::format("{}: two fields are called '{}'; rename one", place, name));
            }
            found = &*field;
        }
        return found;
    }

    const Json& need(const std::string& name, std::string_view option) const {
        if (const Json* value = find(name)) return *value;
        std::vector<std::string> names;
        for (const auto& field : json.items()) names.push_back(field.key());
        throw InputError(fmt::format("{}: no field '{}'; set task.{} to one of: {}", place, name,
                                     option, fmt::join(names, ", ")));
    }

    std::string text(const Json& value, const std::string& name) const {
        if (value.is_string()) return std::string(tomnn::trim(value.get_ref<const std::string&>()));
        if (value.is_number() || value.is_boolean()) return value.dump();
        if (value.is_null()) return "";
        throw InputError(
            fmt::format("{}: '{}' holds an {}; it needs text", place, name, value.type_name()));
    }

    std::string filled(const Json& value, const std::string& name) const {
        std::string content = text(value, name);
        if (content.empty()) {
            throw InputError(
                fmt::format("{}: '{}' is empty; fill it in or remove the record", place, name));
        }
        return content;
    }

    /// A list, or text that holds one: as JSON, as Python prints it, or between separators.
    std::vector<std::string> list(const Json& value, const std::string& name) const {
        std::vector<std::string> items;
        if (value.is_array()) {
            for (const Json& item : value) {
                items.push_back(tomnn::single_spaced(filled(item, name)));
            }
            return items;
        }
        std::string content = text(value, name);
        if (content.starts_with("['") && content.find('"') == std::string::npos) {
            std::ranges::replace(content, '\'', '"');
        }
        if (content.starts_with("[\"")) {
            return list(parse_json(content, fmt::format("{}: '{}'", place, name), 1), name);
        }
        char separator = ',';
        for (const char rarer : {';', '|'}) {
            separator = content.find(rarer) != std::string::npos ? rarer : separator;
        }
        for (const std::string_view item : tomnn::split_text(content, separator)) {
            if (!tomnn::trim(item).empty()) {
                items.push_back(tomnn::single_spaced(tomnn::trim(item)));
            }
        }
        return items;
    }

    tomnn::Scalar tag(const Json& value, const std::string& name) const {
        const std::string content = text(value, name);
        std::int64_t number = 0;
        std::from_chars(content.data(), content.data() + content.size(), number);
        // pandas writes 1 as 1.0 once its column has a gap.
        if (const std::string whole = std::to_string(number);
            content == whole || content == whole + ".0")
            return number;
        return content;
    }
};

}  // namespace

Json parse_json(std::string_view text, const std::string& source, std::int64_t first_line) {
    check_shape(text, source, first_line);
    try {
        return Json::parse(text);
    } catch (const Json::parse_error& error) {
        const std::string_view message = error.what();
        const auto line = first_line + std::ranges::count(text.substr(0, error.byte - 1), '\n');
        const std::size_t start = message.find(": ") + 2;
        throw InputError(fmt::format("{}:{}: not valid JSON: {}", source, line,
                                     message.substr(start, message.find("; last read") - start)));
    } catch (const Json::out_of_range&) {
        throw InputError(
            fmt::format("{}:{}: a number is too large; put it in quotes", source, first_line));
    }
}

bool same_name(std::string_view left, std::string_view right) {
    return tomnn::lower_case(tomnn::trim(left)) == tomnn::lower_case(tomnn::trim(right));
}

tomnn::Example example_of(const Json& json, const Fields& fields, const std::string& place) {
    if (!json.is_object()) {
        throw InputError(
            fmt::format("{}: a record must be a JSON object, not {}", place, json.type_name()));
    }
    const Record record{json, place};
    tomnn::Example example{"", {{}}};
    tomnn::Question& question = example.questions[0];
    question.prompt = record.filled(record.need(fields.prompt, "prompt_field"), fields.prompt);
    question.answer = tomnn::single_spaced(
        record.filled(record.need(fields.answer, "answer_field"), fields.answer));
    if (!fields.context.empty()) {
        const Json& context = record.need(fields.context, "context_field");
        example.context =
            context.is_array()
                ? fmt::to_string(fmt::join(record.list(context, fields.context), "\n"))
                : record.text(context, fields.context);
    }
    // Choices may be absent, but not under a name that the manifest went out of its way to give.
    const bool renamed = !fields.choices.empty() && fields.choices != Fields().choices;
    if (const Json* choices =
            renamed ? &record.need(fields.choices, "choices_field") : record.find(fields.choices)) {
        if (!fields.choices.empty()) question.choices = record.list(*choices, fields.choices);
    }
    if (const Json* tags = record.find("tags"); tags != nullptr && tags->is_object()) {
        for (const auto& [name, value] : tags->items()) {
            question.tags.emplace_back(name, record.tag(value, name));
        }
    }
    for (const std::string& name : fields.tags) {
        question.tags.emplace_back(name, record.tag(record.need(name, "tag_fields"), name));
    }
    if (const Json* baselines = record.find("baselines");
        baselines != nullptr && baselines->is_object()) {
        for (const auto& [name, value] : baselines->items()) {
            question.baselines.emplace_back(name, record.text(value, name));
        }
    }
    return example;
}

}  // namespace data_file
