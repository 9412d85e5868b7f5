#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "data/dataset.hpp"
#include "system/json.hpp"
#include "tomnn/questions.hpp"

namespace tomnn::cli {
namespace {

host::Json by_rule(const RuleAnswers& answers) {
    host::Json object = host::Json::object();
    for (const auto& [rule, answer] : answers) object[rule] = answer;
    return object;
}

std::string json_line(const Split& split, std::int64_t index, const Example& example,
                      const Question& question) {
    host::Json line{{"split", split.name},
                    {"index", index},
                    {"id", question_id(example, question)},
                    {"context", context_for(question, example.context)},
                    {"prompt", question.prompt},
                    {"answer", question.answer},
                    {"choices", question.choices},
                    {"tags", host::json_of(question.tags)},
                    {"baselines", by_rule(question.baselines)}};
    for (const Rule& rule : question.rules) {
        if (rule.kind == RuleKind::rival) line["rivals"][rule.name] = rule.answers[0];
    }
    if (!question.scratchpad.value_or("").empty()) line["scratchpad"] = *question.scratchpad;
    return host::dump(line);
}

std::string for_people(const Split& split, std::int64_t index, const Example& example,
                       const Question& question) {
    const std::string scratchpad = question.scratchpad.value_or("");
    std::string heading = fmt::format("{} {}", split.name, index);
    for (const auto& [name, value] : question.tags) {
        heading += fmt::format(", {} {}", name, to_string(value));
    }
    return fmt::format(
        "# {}\n{}\n{}\n{}-> {}{}\n", heading, context_for(question, example.context),
        question.prompt, scratchpad.empty() ? "" : "scratchpad: " + scratchpad + "\n",
        question.answer,
        question.choices.empty() ? ""
                                 : fmt::format("  (of {})", fmt::join(question.choices, ", ")));
}

int sample(const Arguments& arguments) {
    const host::RunSpec spec = task_of(arguments);
    const host::Dataset data(spec);
    const Split split = data.named(arguments.text("split"), "--split");
    const bool json = arguments.has("json");
    const bool all = arguments.text("count", json ? "all" : "") == "all";
    const std::int64_t wanted = all ? 0 : arguments.integer("count", 3, 0, INT64_MAX);
    // Left to itself it shows three stories, not three questions about one.
    const bool glance = !all && !arguments.has("count");
    for (const std::int64_t index :
         data.sample(split, glance ? wanted : host::examples_for(split, wanted))) {
        const Example example =
            host::cut_to(glance ? 1 : wanted, split, data.example(split, index));
        for (std::int64_t number = 0; number < std::ssize(example.questions); ++number) {
            const std::int64_t place = index * split.stride() + number;
            const Question& question = example.questions[number];
            fmt::print("{}\n", json ? json_line(split, place, example, question)
                                    : for_people(split, place, example, question));
        }
    }
    return 0;
}

}  // namespace

Command sample_command() {
    return {"sample",
            "Print questions of a split (of a sweep's first run, in its last stage)",
            {manifest_operand,
             {"split", "NAME", "such as train or test_k2", Count::required},
             {"count", "N",
              "how many, or 'all'; they are those that evaluation.questions = N scores (default: "
              "3, and all with --json)"},
             set_flag,
             {"json", "", "print a line of JSON for each"}},
            sample};
}

}  // namespace tomnn::cli
