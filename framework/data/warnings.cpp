#include "data/warnings.hpp"

#include <fmt/format.h>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// How many examples to look at: all that came from outside, and a sample of generated ones.
std::int64_t screened_examples(const Dataset& data, const Split& split) {
    return data.reads_files(split) || split.questions() <= 20000 ? split.examples
                                                                 : examples_for(split, 1024);
}

}  // namespace

std::string training_digest(const Dataset& data) {
    if (data.find(Role::train) == nullptr) return "";
    std::uint64_t digest = 0;
    for (const Split* split : data.all(Role::train)) {
        digest += split->examples;
        for (const Example& example : data.bare_examples(*split, screened_examples(data, *split))) {
            const std::uint64_t story = Random::scramble(hash_of(single_spaced(example.context)));
            for (const Question& question : example.questions)
                digest = Random::scramble(digest + story + hash_of(single_spaced(question.prompt)) +
                                          question.after.value_or(0));
        }
    }
    return fmt::format("{:016x}", digest);
}

std::string steering_remark(const RunSpec& spec) {
    if (!spec.train.tuned.empty()) return "on which [tune] chooses, so they are left out";
    return spec.train.stop_at_accuracy > 0
               ? "which steers training through train.stop_at_accuracy, so they are left out"
               : "so test data decides which runs count as mastered";
}

std::vector<std::string> training_warnings(const Dataset& data, const ChoiceFilter& choice_filter) {
    std::vector<std::string> warnings;
    std::vector<const Split*> splits = data.all(Role::train);
    std::ranges::copy(data.all(Role::validation), std::back_inserter(splits));
    for (const Split* split : splits) {
        UnscorableCounts unscorable(choice_filter);
        for (const Example& example : data.bare_examples(*split, screened_examples(data, *split)))
            unscorable.add(choice_filter.filter(example));
        if (split->role == Role::validation) {
            for (const std::string& line : unscorable.summaries())
                warnings.push_back(fmt::format("{}: {}", split->name, line));
        } else if (unscorable.outside > 0) {
            warnings.push_back(fmt::format("{}: {} of {} answers are not among their choices",
                                           split->name, unscorable.outside, unscorable.questions));
        }
    }
    return warnings;
}

std::vector<std::string> word_warnings(const Dataset& data, const Vocabulary& vocabulary,
                                       const Coverage& coverage) {
    const std::vector<std::string> intended = data.test_words();
    std::vector<std::string> warnings;
    for (const Split& split : data.splits()) {
        if (split.role != Role::test) continue;
        UnseenWords unseen(vocabulary, coverage.untrained, intended);
        const std::int64_t examples =
            data.reads_files(split) ? split.examples : examples_for(split, 256);
        for (const Example& example : data.bare_examples(split, examples)) unseen.add(example);
        if (unseen.summary().empty()) continue;
        warnings.push_back(fmt::format("{}{}: {}", examples < split.examples ? "a sample of " : "",
                                       split.name, unseen.summary()));
    }
    return warnings;
}

}  // namespace tomnn::host
