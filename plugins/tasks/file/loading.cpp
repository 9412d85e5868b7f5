#include "loading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "../data_version.hpp"
#include "advice.hpp"
#include "documents.hpp"
#include "tomnn/error.hpp"
#include "tomnn/file_sets.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

namespace fs = std::filesystem;

std::optional<Pattern> pattern_of(const tomnn::Settings& settings, const std::string& option) {
    try {
        return settings.text(option).empty() ? std::nullopt
                                             : std::optional(Pattern(settings.text(option)));
    } catch (const std::invalid_argument& error) {
        settings.reject(option, fmt::format("is no regular expression ({}); put it in single "
                                            "quotes, so that TOML keeps each '\\'",
                                            error.what()));
    }
}

void require_fitting_layout(const tomnn::Settings& settings, const Fields& fields) {
    const bool has_twins = !settings.text("answers_suffix").empty();
    if (has_twins && !fields.questions.empty())
        settings.reject("answers_suffix",
                        "gives a record one answer, so it does not go with task.questions_field");
    if (!fields.line_pattern) return;
    if (settings.text("format") != "auto")
        settings.reject("format", "does not go with task.line_pattern; leave it out");
    const auto names = [&](const std::string& field) {
        return std::ranges::count(fields.line_pattern->names(), field) > 0;
    };
    if (!names(fields.prompt) || !(names(fields.answer) || has_twins))
        settings.reject("line_pattern", fmt::format("needs the groups (?<{}>...) and (?<{}>...)",
                                                    fields.prompt, fields.answer));
}

Fields fields_of(const tomnn::TaskSetup& setup) {
    const tomnn::Settings& settings = setup.settings;
    Fields fields{.context = settings.text("context_field"),
                  .prompt = settings.text("prompt_field"),
                  .answer = settings.text("answer_field"),
                  .choices = "",
                  .answer_is = settings.text("answer_is"),
                  .tags = settings.texts("tag_fields"),
                  .header = settings.text("header"),
                  .separator = settings.text("separator"),
                  .sequences = setup.sequences,
                  .as_in_1_6 = data_version(setup) < 3,
                  .as_in_1_11 = data_version(setup) < 4,
                  .questions = settings.text("questions_field"),
                  .line_pattern = pattern_of(settings, "line_pattern"),
                  .answer_pattern = pattern_of(settings, "answer_pattern")};
    require_fitting_layout(settings, fields);
    if (std::holds_alternative<std::string>(settings.entries().at("choices_field").value)) {
        fields.choices = settings.text("choices_field");
    } else if (settings.texts("choices_field").size() == 1) {
        fields.choices = settings.texts("choices_field")[0];
    } else {
        fields.choice_columns = settings.texts("choices_field");
    }
    return fields;
}

std::string format_of(const Document& document, const tomnn::Settings& settings,
                      const Fields& fields) {
    const fs::path file = document.name;
    const std::string& given = settings.text("format");
    const std::string name = tomnn::lower_case(file.filename().string());
    const std::string ending = name.substr(
        tomnn::bare_name(name).size(),
        name.find('.', tomnn::bare_name(name).size() + 1) - tomnn::bare_name(name).size());
    if (ending == ".trace" && given == "auto") {
        throw tomnn::InputError(file.string() +
                                ": a trace holds no questions; name the file of stories beside "
                                "it, and the trace is read with that");
    }
    if (document.format == "csv") return "csv";
    if (given != "auto" && (document.format == "auto" || given == "hi_tom")) return given;
    if (fields.line_pattern && document.format == "auto") return "lines";
    if (ending == ".csv" || ending == ".tsv") return "csv";
    std::string format = detect_format(document.text, fields);
    if (document.format == "jsonl" && format != "hi_tom") return "jsonl";
    if (!settings.text("answers_suffix").empty() && !ending.starts_with(".json") &&
        format != "jsonl")
        return "lines";
    if (format != "csv" || !ending.starts_with(".json")) return format;
    // Whatever is wrong with such a file, the JSON reader's message says it better.
    return ending == ".json" ? "json" : "jsonl";
}

void refuse_unused(const tomnn::Settings& settings, const Fields& fields,
                   const std::set<std::string>& formats, bool traced) {
    const Fields plain;
    for (const auto& [key, changed] : {std::pair{"header", fields.header != plain.header},
                                       {"separator", fields.separator != plain.separator}}) {
        if (changed && !formats.contains("csv")) {
            settings.reject(key, "is for the csv format, which no file has; leave it out");
        }
    }
    if (formats != std::set<std::string>{"babi"}) return;
    for (const auto& [key, changed] : {std::pair{"context_field", fields.context != plain.context},
                                       {"prompt_field", fields.prompt != plain.prompt},
                                       {"answer_field", fields.answer != plain.answer},
                                       {"choices_field", fields.choices != plain.choices},
                                       {"answer_is", fields.answer_is != plain.answer_is},
                                       {"questions_field", !fields.questions.empty()},
                                       {"answers_suffix", !settings.text("answers_suffix").empty()},
                                       {"answer_pattern", fields.answer_pattern.has_value()}}) {
        if (changed) {
            settings.reject(key,
                            "does not apply to the babi format, which has no fields; leave it out");
        }
    }
    for (const std::string& tag : fields.tags) {
        if (traced && std::ranges::count(trace_tags, tag) > 0) continue;
        settings.reject(
            "tag_fields",
            fmt::format("asks for '{}', which the babi format cannot give: its only tags are "
                        "question_type and story_type, from a .trace file of the same name. Leave "
                        "it out, and task.cluster_tag too: each story is a cluster anyway",
                        tag));
    }
}

/// Without those that are the twins of others.
std::vector<Document> documents_of(const Input& input, const tomnn::TaskSetup& setup,
                                   const Fields& fields) {
    std::vector<Document> documents = documents_at(input.path, setup);
    std::set<fs::path> twins;
    for (const Document& document : documents) {
        const std::string& suffix = setup.settings.text("answers_suffix");
        const fs::path twin = tomnn::twin_of(document.name, suffix);
        if (!suffix.empty() && twin != document.name) twins.insert(twin);
    }
    std::erase_if(documents, [&](const Document& document) {
        return twins.contains(document.name) || tomnn::trim(document.text).empty();
    });
    if (documents.empty()) throw tomnn::InputError(input.path + ": it holds no questions");
    require_one_split(documents, input.path, input.option);
    for (Document& document : documents)
        document.format = format_of(document, setup.settings, fields);
    return documents;
}

Document twin_document(const std::string& file, const tomnn::TaskSetup& setup) {
    const std::string path = tomnn::twin_of(file, setup.settings.text("answers_suffix"));
    std::vector<Document> found =
        path != file ? documents_at(path, setup) : std::vector<Document>();
    if (found.size() == 1) return std::move(found[0]);
    setup.settings.reject(
        "answers_suffix",
        fmt::format("asks for {} as the answers of {}, and there is no such other file", path,
                    file));
}

Items items_in(const Document& document, Fields fields, const tomnn::TaskSetup& setup) {
    const auto& [file, text, format] = document;
    if (format == "babi") return read_babi(text, file);
    const bool has_twin = !setup.settings.text("answers_suffix").empty();
    const Document answers = has_twin ? twin_document(file, setup) : Document();
    const Twin twin{answers.name, tomnn::split_text(answers.text, '\n')};
    if (has_twin) fields.twin = &twin;
    if (format == "lines") return read_lines(text, file, fields);
    if (format == "hi_tom") return read_hi_tom(text, file, fields);
    try {
        if (format == "csv") return read_table(text, file, fields);
        return format == "json" ? read_json(text, file, fields) : read_jsonl(text, file, fields);
    } catch (const tomnn::InputError& error) {
        const std::string advice = has_twin ? "" : advice_on_lines(file, text);
        if (advice.empty()) throw;
        const std::string message = error.what();
        const bool has_advice = message.find("\nAdd to") != std::string::npos;
        throw tomnn::InputError(message + advice.substr(has_advice ? advice.rfind('\n') : 0));
    }
}

void add_file_tag(Items& items, const std::string& file) {
    for (Item& item : items) {
        tomnn::Tags& tags = item.example.questions[0].tags;
        if (std::ranges::count(tags, "file", &tomnn::Tags::value_type::first) == 0)
            tags.emplace_back("file", file);
    }
}

}  // namespace

Loaded load_files(const std::vector<Input>& inputs, const tomnn::TaskSetup& setup) {
    const tomnn::Settings& settings = setup.settings;
    const Fields fields = fields_of(setup);
    std::vector<std::vector<Document>> all;
    std::set<std::string> formats;
    for (const Input& input : inputs) {
        for (const Document& document : all.emplace_back(documents_of(input, setup, fields)))
            formats.insert(document.format);
    }
    // Beside files whose fields the manifest has to name, Hi-ToM keeps its own.
    const bool mixed = std::ranges::any_of(
        formats, [](const std::string& format) { return format != "babi" && format != "hi_tom"; });
    const Fields of_hi_tom = mixed ? Fields{.tags = fields.tags,
                                            .tags_optional = true,
                                            .sequences = fields.sequences,
                                            .as_in_1_6 = fields.as_in_1_6}
                                   : fields;
    Loaded loaded;
    for (std::vector<Document>& documents : all) {
        Items& of_input = loaded.items.emplace_back();
        const std::vector<std::string> names = short_names(documents);
        for (std::size_t at = 0; at < documents.size(); ++at) {
            const Document document = std::move(documents[at]);
            const std::string& file = document.name;
            Items items =
                items_in(document, document.format == "hi_tom" ? of_hi_tom : fields, setup);
            if (items.empty()) throw tomnn::InputError(file + ": it holds no questions");
            const std::string advice =
                fields.answer_pattern || fields.as_in_1_11 ? "" : advice_on_answers(items);
            if (!advice.empty()) {
                throw tomnn::InputError(
                    fmt::format("{}: its answers are worked solutions, of which only the end "
                                "should count. To keep them whole, the pattern is '(?s).+'{}",
                                file, advice));
            }
            const fs::path trace = tomnn::twin_of(file, ".trace");
            if (document.format == "babi" && trace != file && fs::exists(trace)) {
                add_trace(documents_at(trace, setup).at(0).text, trace, items);
                loaded.traces.push_back(trace);
            }
            if (documents.size() > 1) add_file_tag(items, names[at]);
            std::ranges::move(items, std::back_inserter(of_input));
        }
    }
    refuse_unused(settings, fields, formats, !loaded.traces.empty());
    if (!fields.as_in_1_6) {
        for (Items& items : loaded.items) std::ranges::for_each(items, normalize);
        merge_labels(
            loaded.items, inputs,
            {.letter_case = !settings.flag("case_sensitive"), .whole_numbers = !fields.as_in_1_11},
            fields.sequences);
    }
    select_items(loaded.items, settings);
    return loaded;
}

}  // namespace data_file
