#include "loading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "../data_version.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = std::size_t{1} << 30;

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
                  .as_in_1_6 = data_version(setup) < 3};
    if (std::holds_alternative<std::string>(settings.entries().at("choices_field").value)) {
        fields.choices = settings.text("choices_field");
    } else if (settings.texts("choices_field").size() == 1) {
        fields.choices = settings.texts("choices_field")[0];
    } else {
        fields.choice_columns = settings.texts("choices_field");
    }
    return fields;
}

std::string format_of(const fs::path& file, std::string_view text, const std::string& given,
                      const Fields& fields) {
    const std::string ending = tomnn::lower_case(file.extension().string());
    if (ending == ".trace" && given == "auto") {
        throw tomnn::InputError(file.string() +
                                ": a trace holds no questions; name the file of stories beside "
                                "it, and the trace is read with that");
    }
    if (given != "auto") return given;
    if (ending == ".csv" || ending == ".tsv") return "csv";
    std::string format = detect_format(text, fields);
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
                                       {"answer_is", fields.answer_is != plain.answer_is}}) {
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

}  // namespace

Loaded load_files(const std::vector<std::string>& files, const tomnn::TaskSetup& setup) {
    const tomnn::Settings& settings = setup.settings;
    const Fields fields = fields_of(setup);
    std::vector<std::string> texts, formats;
    for (const std::string& file : files) {
        const std::string& text = texts.emplace_back(tomnn::read_text(file, max_file_bytes));
        if (tomnn::trim(text).empty()) throw tomnn::InputError(file + ": it holds no questions");
        formats.push_back(format_of(file, text, settings.text("format"), fields));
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
    for (std::size_t at = 0; at < files.size(); ++at) {
        const std::string text = std::move(texts[at]);
        const std::string& file = files[at];
        Items& items = loaded.items.emplace_back();
        if (formats[at] == "jsonl") items = read_jsonl(text, file, fields);
        if (formats[at] == "json") items = read_json(text, file, fields);
        if (formats[at] == "csv") items = read_table(text, file, fields);
        if (formats[at] == "hi_tom") items = read_hi_tom(text, file, of_hi_tom);
        if (formats[at] == "babi") items = read_babi(text, file);
        if (items.empty()) throw tomnn::InputError(file + ": it holds no questions");
        const fs::path trace = fs::path(file).replace_extension(".trace");
        if (formats[at] == "babi" && trace != file && fs::exists(trace)) {
            add_trace(tomnn::read_text(trace, max_file_bytes), trace, items);
            loaded.traces.push_back(trace);
        }
    }
    refuse_unused(settings, fields, {formats.begin(), formats.end()}, !loaded.traces.empty());
    if (fields.as_in_1_6) return loaded;
    for (Items& items : loaded.items) std::ranges::for_each(items, normalize);
    if (!settings.flag("case_sensitive")) merge_letter_cases(loaded.items, files, fields.sequences);
    return loaded;
}

}  // namespace data_file
