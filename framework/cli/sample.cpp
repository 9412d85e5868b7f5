#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "host/data.hpp"
#include "host/json.hpp"
#include "host/resolve.hpp"

namespace tomnn::cli {
namespace {

std::string json_line(const Split& split, std::int64_t index, const Example& example,
                      const Question& question) {
    host::Json baselines = host::Json::object();
    for (const auto& [rule, answer] : question.baselines) baselines[rule] = answer;
    return host::dump({{"split", split.name},
                       {"index", index},
                       {"context", example.context},
                       {"prompt", question.prompt},
                       {"answer", question.answer},
                       {"choices", question.choices},
                       {"tags", host::json_of(question.tags)},
                       {"baselines", baselines}});
}

std::string for_people(const Split& split, std::int64_t index, const Example& example,
                       const Question& question) {
    std::string heading = fmt::format("{} {}", split.name, index);
    for (const auto& [name, value] : question.tags) {
        heading += fmt::format(", {} {}", name, to_string(value));
    }
    return fmt::format("# {}\n{}\n{}\n-> {}  (of {})\n", heading, example.context, question.prompt,
                       question.answer, fmt::join(question.choices, ", "));
}

int sample(const Arguments& arguments) {
    const host::Sweep sweep =
        host::resolve(host::load_manifest(arguments.text("MANIFEST"), arguments.list("set")));
    const host::Data data(sweep.runs[0]);
    const Split split = data.named(arguments.text("split"), "--split");
    const bool json = arguments.has("json");
    const bool all = arguments.text("count", json ? "all" : "") == "all";
    const std::int64_t count = std::min(
        split.questions(), all ? split.questions() : arguments.integer("count", 3, 0, INT64_MAX));
    Example example;
    for (std::int64_t rank = 0, loaded = -1; rank < count; ++rank) {
        const std::int64_t index = spread(rank, count, split.questions());
        if (index / split.questions_per_example != loaded) {
            example = data.example(split, loaded = index / split.questions_per_example);
        }
        fmt::print("{}\n", (json ? json_line : for_people)(
                               split, index, example,
                               example.questions[index % split.questions_per_example]));
    }
    return 0;
}

}  // namespace

Command sample_command() {
    return {"sample",
            "Print questions of a split (of the first run, in a sweep)",
            {manifest_operand,
             {"split", "NAME", "such as train or test_k2", Count::required},
             {"count", "N", "this many, spread evenly, or 'all' (default: 3, and all with --json)"},
             set_flag,
             {"json", "", "print a line of JSON for each"}},
            sample};
}

}  // namespace tomnn::cli
