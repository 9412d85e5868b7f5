#include "data/screening.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "data/setup.hpp"
#include "system/blame.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

template <class Visit>
void each_question_key(const Example& example, const Visit& visit) {
    const std::uint64_t story = story_key(example);
    for (const Question& question : example.questions) visit(question_key(story, question));
}

/// How many examples to look at: all that came from outside, and a sample of generated ones.
std::int64_t screened_examples(const Data& data, const Split& split) {
    return data.from_outside() || split.questions() <= 20000 ? split.examples
                                                             : examples_for(split, 1024);
}

}  // namespace

std::uint64_t story_key(const Example& example) { return hash_of(single_spaced(example.context)); }

std::uint64_t question_key(std::uint64_t story, const Question& question) {
    return Random::scramble(story) + hash_of(single_spaced(question.prompt));
}

std::string training_digest(const Data& data) {
    const Split* split = data.find(Role::train);
    if (split == nullptr) return "";
    std::uint64_t digest = split->examples;
    data.each_bare_example(*split, screened_examples(data, *split),
                           [&](std::int64_t /*index*/, const Example& example) {
                               each_question_key(example, [&](std::uint64_t key) {
                                   digest = Random::scramble(digest + key);
                               });
                           });
    return fmt::format("{:016x}", digest);
}

std::string steering_remark(const RunSpec& spec) {
    return spec.train.stop_at_accuracy > 0
               ? "so test data steers training, through train.stop_at_accuracy"
               : "so test data decides which runs count as mastered";
}

std::vector<std::string> training_warnings(const RunSpec& spec, const Data& data,
                                           const Contest& contest) {
    std::vector<std::string> warnings;
    std::map<const Split*, boost::unordered_flat_set<std::uint64_t>> keys;
    for (const Split* split : {data.find(Role::train), data.find(Role::validation)}) {
        if (split == nullptr) continue;
        ChoiceFaults faults(contest);
        data.each_bare_example(
            *split, screened_examples(data, *split),
            [&](std::int64_t index, const Example& example) {
                faults.add(contest.pose(data, *split, index, example));
                each_question_key(example, [&](std::uint64_t key) { keys[split].insert(key); });
            });
        for (const std::string& line : faults.summaries()) {
            warnings.push_back(fmt::format("{}: {}", split->name, line));
        }
    }
    for (const Split& split : evaluated_splits(spec, data)) {
        if (split.role != Role::test || keys.empty()) continue;
        std::map<const Split*, std::int64_t> shared;
        const std::int64_t examples = screened_examples(data, split);
        data.each_bare_example(split, examples,
                               [&](std::int64_t /*index*/, const Example& example) {
                                   each_question_key(example, [&](std::uint64_t key) {
                                       for (const auto& [other, its_keys] : keys) {
                                           if (its_keys.contains(key)) ++shared[other];
                                       }
                                   });
                               });
        for (const auto& [other, count] : shared) {
            warnings.push_back(fmt::format(
                "{}: {} of {} questions also occur in {}, {}", split.name, count,
                examples * split.questions_per_example, other->name,
                other->role == Role::train ? "so they are not held out" : steering_remark(spec)));
        }
    }
    return warnings;
}

std::vector<std::string> overlap_warnings(const RunSpec& spec, const Data& data,
                                          const Data& earlier, const std::string& name) {
    const Split& training = *earlier.find(Role::train);
    const auto* holds_out =
        data.label() == earlier.label() ? dynamic_cast<const HoldsOut*>(&data.task()) : nullptr;
    boost::unordered_flat_set<std::uint64_t> keys;
    if (holds_out == nullptr) {
        earlier.each_bare_example(training, screened_examples(earlier, training),
                                  [&](std::int64_t /*index*/, const Example& example) {
                                      each_question_key(
                                          example, [&](std::uint64_t key) { keys.insert(key); });
                                  });
    }
    const auto trained_part = [&](const Split& split) -> std::string {
        if (holds_out != nullptr) {
            return blaming(data.label(), "comparing with its training",
                           [&] { return holds_out->trained_part(split, earlier.task()); });
        }
        std::int64_t shared = 0;
        data.each_bare_example(
            split, screened_examples(data, split),
            [&](std::int64_t /*index*/, const Example& example) {
                each_question_key(example, [&](std::uint64_t key) { shared += keys.count(key); });
            });
        return shared == 0 ? "" : fmt::format("{} of its questions", shared);
    };
    std::vector<std::string> warnings;
    for (const Split& split : evaluated_splits(spec, data)) {
        const std::string part = split.role == Role::test ? trained_part(split) : "";
        if (part.empty()) continue;
        warnings.push_back(fmt::format(
            "{}: it is not held out, since the weights come from {}, which was trained on {}",
            split.name, name, part));
    }
    return warnings;
}

std::vector<std::string> test_warnings(const Data& data, const Vocabulary& vocabulary,
                                       const Coverage& coverage) {
    const Contest contest(vocabulary, coverage.unoffered);
    std::vector<std::string> warnings;
    for (const Split& split : data.splits()) {
        if (split.role != Role::test) continue;
        UnseenWords unseen(vocabulary, coverage.untrained);
        ChoiceFaults faults(contest);
        const std::int64_t examples =
            data.from_outside() ? split.examples : examples_for(split, 256);
        data.each_bare_example(split, examples, [&](std::int64_t index, const Example& example) {
            unseen.add(example);
            faults.add(contest.pose(data, split, index, example));
        });
        std::vector<std::string> lines = faults.summaries();
        if (!unseen.counts().empty()) lines.push_back(unseen.summary());
        for (const std::string& line : lines) {
            warnings.push_back(fmt::format(
                "{}{}: {}", examples < split.examples ? "a sample of " : "", split.name, line));
        }
    }
    return warnings;
}

}  // namespace tomnn::host
