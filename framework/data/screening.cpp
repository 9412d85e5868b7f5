#include "data/screening.hpp"

#include <fmt/format.h>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// How many examples to look at: all that came from outside, and a sample of generated ones.
std::int64_t screened_examples(const Data& data, const Split& split) {
    return data.from_outside() || split.questions() <= 20000 ? split.examples
                                                             : examples_for(split, 1024);
}

}  // namespace

std::string training_digest(const Data& data) {
    const Split* split = data.find(Role::train);
    if (split == nullptr) return "";
    std::uint64_t digest = split->examples;
    data.each_bare_example(
        *split, screened_examples(data, *split),
        [&](std::int64_t /*index*/, const Example& example) {
            const std::uint64_t story = Random::scramble(hash_of(single_spaced(example.context)));
            for (const Question& question : example.questions)
                digest = Random::scramble(digest + story + hash_of(single_spaced(question.prompt)));
        });
    return fmt::format("{:016x}", digest);
}

std::string steering_remark(const RunSpec& spec) {
    return spec.train.stop_at_accuracy > 0
               ? "which steers training through train.stop_at_accuracy, so they are left out"
               : "so test data decides which runs count as mastered";
}

std::vector<std::string> training_warnings(const Data& data, const Contest& contest) {
    std::vector<std::string> warnings;
    for (const Split* split : {data.find(Role::train), data.find(Role::validation)}) {
        if (split == nullptr) continue;
        ChoiceFaults faults(contest);
        data.each_bare_example(*split, screened_examples(data, *split),
                               [&](std::int64_t /*index*/, const Example& example) {
                                   faults.add(contest.pose(example));
                               });
        if (split->role == Role::validation) {
            for (const std::string& line : faults.summaries())
                warnings.push_back(fmt::format("{}: {}", split->name, line));
        } else if (faults.outside > 0) {
            warnings.push_back(fmt::format("{}: {} of {} answers are not among their choices",
                                           split->name, faults.outside, faults.questions));
        }
    }
    return warnings;
}

std::vector<std::string> word_warnings(const Data& data, const Vocabulary& vocabulary,
                                       const Coverage& coverage) {
    const std::vector<std::string> intended = data.test_words();
    std::vector<std::string> warnings;
    for (const Split& split : data.splits()) {
        if (split.role != Role::test) continue;
        UnseenWords unseen(vocabulary, coverage.untrained, intended);
        const std::int64_t examples =
            data.from_outside() ? split.examples : examples_for(split, 256);
        data.each_bare_example(
            split, examples,
            [&](std::int64_t /*index*/, const Example& example) { unseen.add(example); });
        if (unseen.summary().empty()) continue;
        warnings.push_back(fmt::format("{}{}: {}", examples < split.examples ? "a sample of " : "",
                                       split.name, unseen.summary()));
    }
    return warnings;
}

}  // namespace tomnn::host
