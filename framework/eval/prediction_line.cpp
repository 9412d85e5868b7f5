#include "eval/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "system/json.hpp"
#include "tomnn/questions.hpp"

namespace tomnn::host {
namespace {

void append_text(std::string& line, std::string_view key, const std::string& text) {
    line += key;
    if (std::ranges::all_of(text,
                            [](char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; })) {
        line.append("\"").append(text).append("\"");
    } else {
        line += dump(text);
    }
}

}  // namespace

void append_prediction(std::string& line, std::int64_t index, const Observation& seen,
                       bool with_context) {
    const auto out = std::back_inserter(line);
    fmt::format_to(out, R"({{"index":{},"id":"{}")", index,
                   question_id(seen.example, seen.question));
    if (with_context)
        append_text(line, R"(,"context":)",
                    std::string(context_for(seen.question, seen.example.context)));
    append_text(line, R"(,"prompt":)", seen.question.prompt);
    append_text(line, R"(,"answer":)", seen.question.answer);
    if (const auto& scratchpad = seen.prediction.scratchpad)
        append_text(line, R"(,"scratchpad":)", *scratchpad);
    append_text(line, R"(,"prediction":)", seen.prediction.choice);
    append_text(line, R"(,"best_token":)", seen.prediction.token);
    line += seen.correct() ? R"(,"correct":true)" : R"(,"correct":false)";
    if (seen.prediction.unparsed.value_or(false)) line += R"(,"unparsed":true)";
    append_text(line, R"(,"cluster":)", seen.cluster);
    line += R"(,"choices":[)";
    std::string_view separator;
    for (const std::string& choice : seen.question.choices) {
        append_text(line, std::exchange(separator, ","), choice);
    }
    line += R"(],"probabilities":[)";
    separator = "";
    for (const double probability : seen.prediction.probabilities) {
        line += std::exchange(separator, ",");
        line +=
            std::isfinite(probability) ? fmt::to_string(static_cast<float>(probability)) : "null";
    }
    line += R"(],"tags":{)";
    separator = "";
    for (const auto& [name, value] : seen.question.tags) {
        append_text(line, std::exchange(separator, ","), name);
        if (const auto* text = std::get_if<std::string>(&value)) {
            append_text(line, ":", *text);
        } else {
            line.append(":").append(to_string(value));
        }
    }
    line += "}}\n";
}

}  // namespace tomnn::host
