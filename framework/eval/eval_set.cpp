#include "eval/eval_set.hpp"

#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/warnings.hpp"

namespace tomnn::host {
namespace {

std::vector<Omission> omissions_of(const QuestionFilter& filter, const Split& split,
                                   const Example& example, const QuestionKeys& keys) {
    std::vector<Omission> all;
    for (std::size_t at = 0; at < example.questions.size(); ++at) {
        Omission& why = all.emplace_back(filter.choice_filter.is_fair(example.questions[at])
                                             ? Omission::none
                                             : Omission::unfair);
        if (keys.questions.empty()) continue;
        if (split.role == Role::test && filter.leakage->steered(keys.questions[at]))
            why = Omission::steering;
        if (filter.leakage->was_trained_on(keys.questions[at])) why = Omission::trained;
    }
    return all;
}

/// None where it does not matter what was trained on.
QuestionKeys keys_to_check(const QuestionFilter& filter, const Split& split,
                           const Example& example) {
    const bool held_out = split.role == Role::test || split.role == Role::validation;
    return held_out && filter.leakage != nullptr ? filter.leakage->keys_of(example)
                                                 : QuestionKeys();
}

struct CheckedExample {
    Example example;
    QuestionKeys keys;
    std::vector<Omission> omissions;
};

void tally(EvalSplit& sampled, const QuestionFilter& filter, std::int64_t index,
           const CheckedExample& checked) {
    const auto& [example, keys, omissions] = checked;
    for (std::int64_t at = 0; at < std::ssize(omissions); ++at) {
        ++sampled.questions;
        sampled.trained += omissions[at] == Omission::trained ? 1 : 0;
        sampled.steering += omissions[at] == Omission::steering ? 1 : 0;
        if (omissions[at] == Omission::unfair) sampled.unscorable.add(example.questions[at]);
        if (omissions[at] != Omission::none) {
            sampled.left_out.insert(index * sampled.split.stride() + at);
            continue;
        }
        sampled.rules.count(example.questions[at]);
        if (sampled.split.role != Role::test || keys.questions.empty()) continue;
        sampled.validated += filter.validated.contains(keys.questions[at]) ? 1 : 0;
        sampled.on_trained_stories += filter.leakage->was_trained_on(keys.story) ? 1 : 0;
    }
}

EvalSplit filter_split(const QuestionFilter& filter, const Split& split, std::int64_t questions) {
    EvalSplit sampled{split, BlindRules(filter.trained_answers),
                      UnscorableCounts(filter.choice_filter)};
    const std::int64_t count = examples_for(split, questions);
    const auto index_at = sample_of(filter.data.task(), split, count);
    constexpr std::int64_t at_once = 256;
    for (std::int64_t first = 0; first < count; first += at_once) {
        std::vector<CheckedExample> all(std::min(at_once, count - first));
        at::parallel_for(0, std::ssize(all), 16, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t at = begin; at < end; ++at) {
                const std::int64_t index = index_at(first + at);
                auto& [example, keys, omissions] = all[at];
                example = filter.choice_filter.filter(
                    cut_to(questions, split, filter.data.bare_example(split, index)));
                keys = keys_to_check(filter, split, example);
                omissions = omissions_of(filter, split, example, keys);
            }
        });
        for (std::int64_t at = 0; at < std::ssize(all); ++at)
            tally(sampled, filter, index_at(first + at), all[at]);
    }
    sampled.unscorable.questions = sampled.questions;
    return sampled;
}

/// A line for each kind of question that the split loses, to follow its name.
std::vector<std::string> losses_of(const EvalSplit& sampled, const RunSpec& spec) {
    std::vector<std::string> lines;
    if (sampled.trained > 0) {
        lines.push_back(
            fmt::format("the model was trained on {} of its {} {}, and those are left out",
                        sampled.trained, sampled.questions,
                        sampled.split.questions_per_example == 1 ? "examples" : "questions"));
    }
    if (sampled.steering > 0) {
        lines.push_back(fmt::format(
            "{} of {} questions also occur in validation, {}", sampled.steering, sampled.questions,
            spec.train.is_steered() ? steering_remark(spec)
                                    : "which steered an earlier run, so they are left out"));
    }
    std::ranges::move(sampled.unscorable.summaries(), std::back_inserter(lines));
    return lines;
}

/// What a test split claims to hold out, and a run behind the weights was trained on.
std::string broken_hold_out(const QuestionFilter& filter, const Split& split) {
    if (filter.leakage == nullptr || split.role != Role::test) return "";
    for (const auto& [name, task] : filter.leakage->trainings()) {
        if (task == nullptr) continue;
        const std::string part = filter.data.trained_part(split, *task).value_or("");
        if (!part.empty()) return fmt::format("the model was trained on {}, in {}", part, name);
    }
    return "";
}

/// Why a seen split was not seen; empty if it was.
std::string unseen_part(const QuestionFilter& filter, const Split& split, std::int64_t questions) {
    const Dataset* training = filter.leakage->trainings().at(0).task;
    if (training == nullptr) return "without the training data, nothing shows that it was seen";
    // A story counts as seen where training has it, even if training stopped before it.
    const auto is_in_place = [&](std::int64_t index, const Example& example) {
        return std::ranges::any_of(training->splits(), [&](const Split& other) {
            return (other.role == Role::train ||
                    (other.role == Role::seen && other.name == split.name)) &&
                   index < other.examples &&
                   training->bare_example(other, index).context == example.context;
        });
    };
    const std::int64_t count = examples_for(split, questions);
    std::int64_t unseen = 0;
    for (const std::int64_t index : filter.data.sample(split, count)) {
        const Example example = filter.data.bare_example(split, index);
        const bool seen = is_in_place(index, example) ||
                          filter.leakage->was_trained_on(filter.leakage->keys_of(example).story);
        unseen += seen ? 0 : 1;
    }
    return unseen == 0 ? ""
                       : fmt::format("the model never saw {} of its {} stories", unseen, count);
}

bool holds_out_more_than_text(const Dataset& data) {
    return std::ranges::any_of(data.all(Role::test), [&](const Split* test) {
        return data.trained_part(*test, data).has_value();
    });
}

void warn_of_gaps(EvalSet& eval_set) {
    const LeakageFilter* leakage = eval_set.filter.leakage;
    if (leakage == nullptr) return;
    const auto is_gone = [](const LeakageFilter::Training& run) { return run.task == nullptr; };
    if (!leakage->is_complete()) {
        eval_set.warnings.emplace_back(
            "data that the model was trained on is gone or has changed, so nothing shows that the "
            "tests are held out from it");
    } else if (holds_out_more_than_text(eval_set.filter.data) &&
               std::ranges::any_of(leakage->trainings(), is_gone)) {
        eval_set.warnings.emplace_back(
            "data that the model was trained on is gone or has changed. Its questions are left "
            "out of the tests, but nothing shows that more than those is held out");
    }
}

}  // namespace

QuestionFilter::QuestionFilter(const RunSpec& spec, const Dataset& data)
    : spec(spec), data(data), trained_answers(training_answers(data)) {}

QuestionFilter::QuestionFilter(const RunSpec& spec, const Dataset& data,
                               const StoredVocabulary& vocab, const LeakageFilter& leakage)
    : spec(spec),
      data(data),
      vocab(&vocab),
      leakage(&leakage),
      choice_filter(spec.model.plugin->has_tokenizer
                        ? ChoiceFilter()
                        : ChoiceFilter(vocab.vocabulary, vocab.coverage.unoffered)),
      trained_answers(training_answers(data)),
      validated(validation_keys(spec, data, vocab.vocabulary)) {
    for (const auto& [name, task] : leakage.trainings()) {
        if (trained_answers.empty() && task != nullptr) trained_answers = training_answers(*task);
    }
}

std::vector<Omission> QuestionFilter::omissions(const Split& split, const Example& example) const {
    return omissions_of(*this, split, example, keys_to_check(*this, split, example));
}

EvalSet make_eval_set(const QuestionFilter& filter, std::int64_t questions, bool task_changed) {
    EvalSet eval_set{filter, questions};
    warn_of_gaps(eval_set);
    bool test_dropped = false;
    for (const Split& split : evaluated_splits(filter.spec, filter.data)) {
        EvalSplit own = filter_split(filter, split, questions);
        std::vector<std::string> lines = losses_of(own, filter.spec);
        std::string objection = task_changed && split.role == Role::seen
                                    ? unseen_part(filter, split, questions)
                                    : broken_hold_out(filter, split);
        if (objection.empty() && std::ssize(own.left_out) == own.questions)
            objection = fmt::to_string(fmt::join(lines, "; "));
        if (!objection.empty()) {
            eval_set.dropped.push_back(fmt::format("{} is left out: {}", split.name, objection));
            test_dropped = test_dropped || split.role == Role::test;
            continue;
        }
        if (own.validated > 0) {
            lines.push_back(fmt::format("{} of {} questions also occur in validation, {}",
                                        own.validated, own.questions,
                                        steering_remark(filter.spec)));
        }
        if (own.on_trained_stories > 0) {
            lines.push_back(
                fmt::format("{} of its {} questions ask something new about a story of training",
                            own.on_trained_stories, own.questions));
        }
        for (const std::string& line : lines)
            eval_set.warnings.push_back(fmt::format("{}: {}", split.name, line));
        eval_set.splits.push_back(std::move(own));
    }
    eval_set.warnings.insert(eval_set.warnings.end(), eval_set.dropped.begin(),
                             eval_set.dropped.end());
    const auto is_test = [](const EvalSplit& one) { return one.split.role == Role::test; };
    if (test_dropped && std::ranges::none_of(eval_set.splits, is_test)) eval_set.splits.clear();
    return eval_set;
}

}  // namespace tomnn::host
