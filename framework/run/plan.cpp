#include "run/plan.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <cmath>

#include "data/choice_filter.hpp"
#include "run/sizing.hpp"
#include "run/warm_start.hpp"
#include "tomnn/remarks.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// Files and small splits, which tend to have uneven lengths, are read whole.
std::int64_t sample_size(const Dataset& data, const Split& split) {
    return data.reads_files(split) || split.questions() <= 20000 ? split.examples : 64;
}

/// In tokens. Only a sequence model reads a choice, or its answer.
struct ChoiceLengths {
    ChoiceLengths(const Vocabulary& vocabulary, const Question& question) {
        if (!vocabulary.sequences()) return;
        std::vector<std::int64_t> ids;
        vocabulary.encode(question.answer, ids);
        longest = answer = std::ssize(ids);
        if (question.choices.empty()) all = answer + 1;
        for (const std::string& choice : question.choices) {
            ids.clear();
            vocabulary.encode(choice, ids);
            longest = std::max(longest, std::ssize(ids));
            all += std::ssize(ids) + 1;
        }
    }

    std::int64_t answer = 0, longest = 0;
    std::int64_t all = 0;  ///< with their end marks
};

void require_known_answers(const Dataset& data, const Vocabulary& vocabulary, const Split& split,
                           const Example& example) {
    const auto require = [&](const char* what, const std::string& text) {
        std::vector<std::int64_t> ids;
        vocabulary.encode_answer(text, ids);
        if (std::ranges::count(ids, Vocabulary::unknown) == 0) return;
        throw InputError(fmt::format(
            "{}: the {} '{}' in {} {} a word of its lexicon; add it to lexicon(){}", data.label(),
            what, text, split.name, vocabulary.sequences() ? "has what is not" : "is not",
            vocabulary.sequences() || split_words(text, vocabulary.breaks()).size() < 2
                ? ""
                : R"(, or set vocabulary.answers = "sequence")"));
    };
    for (const Question& question : example.questions) {
        require("answer", question.answer);
        if (question.scratchpad) require("scratchpad", *question.scratchpad);
    }
}

void check_shuffling(const RunSpec& spec, const Dataset& data) {
    if (!spec.train.shuffle_labels || data.find(Role::train) == nullptr) return;
    if (data.has_scratchpads())
        spec.train.given.reject(
            "shuffle_labels",
            "would leave the true answers in the scratchpads; turn one of the two off");
    for (const Split* split : data.all(Role::train)) {
        for (const Example& example :
             data.bare_examples(*split, data.reads_files(*split) ? split->examples : 64)) {
            for (const Question& question : example.questions) {
                if (question.choices.empty())
                    spec.train.given.reject("shuffle_labels",
                                            "needs questions with choices; set it to false");
            }
        }
    }
}

std::int64_t steps_of(const TrainOptions& train, const std::vector<Stream>& streams) {
    if (train.epochs == 0) return train.steps;
    if (streams.size() > 1)
        train.given.reject("epochs", "differ among the tasks of a mixture; set train.steps");
    const Split& split = *streams[0].split;
    const double steps = std::ceil(train.epochs * static_cast<double>(split.questions()) /
                                   static_cast<double>(train.batch_size));
    if (steps > 1e9) {
        train.given.reject(
            "epochs",
            "comes to more than the limit of 1e9 steps; lower it or raise train.batch_size");
    }
    return static_cast<std::int64_t>(steps);
}

}  // namespace

void require_valid_evaluators(const RunSpec& spec) {
    for (const Component& part : spec.evaluators) {
        call_plugin(part.plugin->label, "setting up",
                    [&] { part.plugin->factories->evaluator({part.settings, 0}); });
    }
}

std::int64_t positions_for(const Dataset& data, const Vocabulary& vocabulary,
                           const SampleVisit& visit) {
    Packer packer(vocabulary, Layout::trees);
    Rows rows;
    std::int64_t longest = 0;
    for (const Split& split : data.splits()) {
        for (const std::int64_t index : data.sample(split, sample_size(data, split))) {
            const Example example = data.bare_example(split, index);
            rows.clear();
            try {
                packer.add_answered(example.context, example.questions, rows);
            } catch (const InputError& error) {
                throw InputError(
                    fmt::format("example {} of {}: {}", index, split.name, error.what()));
            }
            std::int64_t beyond_answer = 0;
            for (const Question& question : example.questions) {
                const ChoiceLengths lengths(vocabulary, question);
                beyond_answer = std::max(beyond_answer, lengths.longest - lengths.answer);
            }
            longest = std::max(longest, std::ranges::max(rows.positions) + 1 + beyond_answer);
            if (visit) visit(split, example, rows);
        }
    }
    return (2 * longest + 31) / 32 * 32;
}

const Planner::Sampled& Planner::training_sample(const Split& split, Layout layout) {
    const std::pair key(split.name, layout);
    if (samples_.contains(key)) return samples_.at(key);
    Packer packer(vocabulary_, layout);
    Rows rows;
    double questions = 0;
    const std::int64_t count = std::min<std::int64_t>(64, examples_for(split, 4096));
    for (const Example& example : data_.bare_examples(split, count)) {
        packer.add_answered(example.context, example.questions, rows);
        questions += static_cast<double>(example.questions.size());
    }
    return samples_[key] = {questions, static_cast<double>(rows.tokens.size()),
                            static_cast<double>(rows.readouts.size())};
}

const Planner::Costed& Planner::cost_of(const RunSpec& spec, const ModelSize& size) {
    const std::string key =
        fmt::format("{}{}{}", signature_of(spec.model), size.vocabulary, size.options);
    if (costs_.contains(key)) return costs_.at(key);
    const Plugin& model = *spec.model.plugin;
    ModelRequest request(spec, size);
    const ModelCost cost = call_plugin(model.label, "counting its parameters",
                                       [&] { return model.factories->model_cost(request.setup); });
    return costs_[key] = {cost, request.remarks};
}

void Planner::add_training(Plan& plan, const RunSpec& spec, const ModelCost& cost) {
    const std::vector<Stream> streams = training_streams(data_, spec.train);
    if (streams.empty()) return;
    const Layout per_answer = cost.packed_rows ? Layout::trees : Layout::chains;
    double tokens = 0, readouts = 0;  // in a step
    for (const auto& [split, per_step] : streams) {
        const Sampled& sample =
            training_sample(*split, spec.train.loss == "all" ? Layout::every_token : per_answer);
        const double scale = static_cast<double>(per_step) / sample.questions;
        tokens += scale * sample.tokens;
        readouts += scale * sample.readouts;
    }
    const bool recomputed = spec.train.activation_checkpointing;
    if (recomputed && cost.checkpointed_floats_per_token == 0) {
        spec.train.given.reject("activation_checkpointing",
                                "is not supported by this model; set it to false");
    }

    plan.steps = steps_of(spec.train, streams);
    plan.tokens = tokens * static_cast<double>(plan.steps);
    plan.flops = (recomputed ? 4 : 3) *
                 (tokens * cost.flops_per_token + readouts * cost.flops_per_readout) *
                 static_cast<double>(plan.steps);
    if (plan.steps == 0) return;
    const double bytes = 4 / static_cast<double>(spec.train.accumulation);
    plan.activation_bytes =
        bytes * tokens *
        (recomputed ? cost.checkpointed_floats_per_token : cost.saved_floats_per_token);
    plan.plain_scratch_bytes = bytes * tokens * cost.plain_scratch_floats_per_token;
    plan.logit_bytes = bytes * readouts * 3 * static_cast<double>(plan.size.vocabulary);
}

void Planner::note_sizes(const Example& example, const Rows& rows) {
    const std::int64_t longest = std::ranges::max(rows.positions) + 1;
    longest_input_ = std::max(longest_input_, longest);
    for (const Question& question : example.questions) {
        const std::int64_t choices = ChoiceLengths(vocabulary_, question).all;
        most_readouts_ = std::max(most_readouts_, choices);
        most_tokens_ = std::max(most_tokens_, longest + choices);
    }
    most_in_a_tree_ =
        std::max(most_in_a_tree_, std::ssize(rows.tokens) / std::ssize(example.questions) + 1);
}

void Planner::add_scoring(Plan& plan, const RunSpec& spec, const ModelCost& cost) const {
    const PassLimits limits = pass_limits(spec);
    std::int64_t questions = 0;
    for (const Split& split : plan.splits) {
        if (split.role == Role::train) continue;
        const bool validates = split.role == Role::validation;
        const std::int64_t wanted =
            validates ? spec.train.validation_questions : spec.evaluation.questions;
        questions = std::max(questions, examples_for(split, wanted) * split.questions_per_example);
    }
    questions = std::min(questions, limits.questions);
    const std::int64_t each =
        cost.packed_rows && !vocabulary_.sequences() ? most_in_a_tree_ : most_tokens_;
    const std::int64_t tokens = std::min(questions * each, std::max(limits.tokens, positions_ / 2));
    const std::int64_t readouts =
        std::min(questions * most_readouts_, PassLimits::readouts(plan.size.vocabulary));
    // Nothing is kept for a backward pass, so one layer's activations are alive at a time. That is
    // about half of what a checkpointed pass holds, which has their gradients too.
    const double floats =
        cost.checkpointed_floats_per_token > 0
            ? std::min(cost.checkpointed_floats_per_token, cost.saved_floats_per_token)
            : cost.saved_floats_per_token;
    const double bytes = 4 * static_cast<double>(tokens) / 2;
    plan.scoring_bytes =
        bytes * floats + 4 * static_cast<double>(3 * readouts * plan.size.vocabulary);
    plan.plain_scoring_scratch_bytes = bytes * cost.plain_scratch_floats_per_token;
}

Plan Planner::plan(const RunSpec& spec) {
    const std::int64_t wanted = spec.vocabulary.size;
    if (wanted != 0 && wanted < vocabulary_.size()) {
        spec.vocabulary.given.reject(
            "size", fmt::format("is less than the task's {} tokens; use at least that, or 0",
                                vocabulary_.size()));
    }
    if (spec.train.accumulation > spec.train.batch_size) {
        spec.train.given.reject("accumulation",
                                fmt::format("is more than train.batch_size = {}; use at most that",
                                            spec.train.batch_size));
    }
    if (spec.train.stop_at_accuracy > 0 && data_.find(Role::train) != nullptr &&
        data_.find(Role::validation) == nullptr) {
        spec.train.given.reject("stop_at_accuracy",
                                "needs a validation split, and the task has none; set it to 0");
    }
    const std::vector<Split> evaluated = evaluated_splits(spec, data_);
    for (const Split& split : data_.splits()) {
        if (split.role <= Role::validation ||
            std::ranges::count(evaluated, split.name, &Split::name) > 0) {
            if (!checked_splits_.contains(split.name)) require_answers_among_choices(data_, split);
            checked_splits_.insert(split.name);
        }
    }
    require_valid_evaluators(spec);
    check_shuffling(spec, data_);
    if (spec.model.plugin->has_tokenizer && data_.has_scratchpads()) {
        spec.model.settings.reject(
            "pretrained",
            "is scored on choices, and writes no scratchpad; turn off the task's scratchpads");
    }
    if (positions_ == 0) {
        const ChoiceFilter choice_filter(vocabulary_);
        positions_ = positions_for(
            data_, vocabulary_, [&](const Split& split, const Example& example, const Rows& rows) {
                choice_filter.require_answerable(split, example);
                note_sizes(example, rows);
                if (std::ranges::count(rows.targets, Vocabulary::unknown) > 0 &&
                    (split.role == Role::train || !data_.reads_files(split))) {
                    require_known_answers(data_, vocabulary_, split, example);
                }
            });
        side_checksums_ = data_.side_checksums();
    }
    Plan plan{data_.splits(),
              data_.facts(),
              {std::max(wanted, vocabulary_.size()), positions_, spec.behaviour.arithmetic_version},
              side_checksums_};
    if (const auto start = WarmStart::of(spec)) {
        const ModelSize& earlier = start->vocab().size;
        plan.size = {std::max(plan.size.vocabulary, earlier.vocabulary),
                     std::max(positions_, earlier.positions), earlier.arithmetic_version,
                     earlier.options};
    } else {
        plan.size.options = size_model(spec, [&](const SizedOptions& options) {
            ModelSize size = plan.size;
            size.options = options;
            return cost_of(spec, size).cost.parameters;
        });
    }
    plan.longest_input = longest_input_;
    const auto& [cost, remarks] = cost_of(spec, plan.size);
    plan.parameters = cost.parameters;
    plan.remarks = remarks;
    add_training(plan, spec, cost);
    add_scoring(plan, spec, cost);
    plan.weight_bytes = 16 * static_cast<double>(cost.parameters);
    return plan;
}

}  // namespace tomnn::host
