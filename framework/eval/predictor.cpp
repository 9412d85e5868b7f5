#include "eval/predictor.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>
#include <numeric>

#include "eval/argmax.hpp"
#include "eval/taps.hpp"

namespace tomnn::host {
namespace {

enum DigestColumn : std::uint8_t {
    log_total_column,
    best_token_column,
    best_count_column,
    choice_columns
};

/// All that a prediction takes from each row of logits, so that no more leaves a GPU. A token's id
/// is exact in a float, since a vocabulary has at most 2^22.
Tensor digest_of(const Tensor& logits, const Tensor& choices) {
    const auto [best, token] = logits.max(1, true);
    return at::cat({logits.logsumexp(1, true), token.to(at::kFloat),
                    logits.eq(best).sum(1, true, at::kFloat),
                    logits.gather(1, choices.to(logits.device()))},
                   1)
        .cpu();
}

}  // namespace

ModelPredictor::ModelPredictor(const LoadedModel& network, const Vocabulary& vocabulary,
                               PassLimits limits, const std::vector<std::int64_t>& unoffered,
                               std::function<LoadedModel()> make_untrained)
    : network_(&network),
      vocabulary_(&vocabulary),
      choice_filter_(network.text() != nullptr ? ChoiceFilter()
                                               : ChoiceFilter(vocabulary, unoffered)),
      limits_(limits),
      room_(network.positions()),
      batcher_(network.batcher(vocabulary)),
      make_untrained_(std::move(make_untrained)) {}

nn::Batch ModelPredictor::pack(std::span<const Example> examples) {
    if (network_->text() == nullptr) return batcher_.make(examples).batch;
    return network_->pack_text(batcher_, examples, /*whole_answers=*/false).batch;
}

std::vector<Prediction> ModelPredictor::predict(std::span<const Example> examples) {
    if (network_->text() == nullptr) return answer(examples, {});
    return call_plugin(network_->label(), "answering",
                       [&] { return network_->text()->predict(examples); });
}

/// With what the model may write after each question.
std::vector<std::int64_t> ModelPredictor::row_lengths(const Example& example) const {
    std::vector<std::int64_t> ids, lengths;
    vocabulary_->encode(example.context, ids);
    const std::int64_t context = std::ssize(ids);
    if (!vocabulary_->sequences() && is_one_sequence(example.questions)) return {context};
    const bool shared = network_->takes_trees();
    lengths.reserve(example.questions.size() + 1);
    if (shared) lengths.push_back(context);
    for (const Question& question : example.questions) {
        ids.clear();
        vocabulary_->encode(question.prompt, ids);
        if (vocabulary_->sequences()) vocabulary_->encode(question.answer, ids);
        const std::int64_t own = vocabulary_->answers() == Answers::scratchpad
                                     ? std::max(std::ssize(ids), room_ - context)
                                     : std::ssize(ids);
        lengths.push_back(own + (shared ? 0 : context));
    }
    return lengths;
}

void ModelPredictor::divide(std::span<const Example> examples, const UseBatch& use) const {
    const std::int64_t most_readouts = PassLimits::readouts(network_->vocabulary_size());
    std::vector<std::vector<std::int64_t>> lengths(examples.size());
    at::parallel_for(0, std::ssize(examples), 8, [&](std::int64_t begin, std::int64_t end) {
        for (; begin < end; ++begin) lengths[begin] = row_lengths(examples[begin]);
    });
    for (std::size_t first = 0, end = 0; first < examples.size(); first = end) {
        RowSizes rows(!network_->takes_trees());
        std::int64_t questions = 0;
        bool fits = true;
        for (; fits && end < examples.size() && questions < limits_.questions; ++end) {
            for (const std::int64_t length : lengths[end]) rows.add(length);
            questions += std::ssize(examples[end].questions);
            fits = rows.tokens() <= limits_.tokens && questions <= most_readouts;
        }
        if (!fits && end - first == 1 && questions > 1) {  // one story with too many questions
            const auto& [context, all] = examples[first];
            const auto middle = all.begin() + questions / 2;
            const std::array halves{Example{context, {all.begin(), middle}},
                                    Example{context, {middle, all.end()}}};
            divide(halves, [&](auto part, std::size_t /*half*/) { use(part, first); });
            continue;
        }
        if (!fits && end - first > 1) questions -= std::ssize(examples[--end].questions);
        if (questions > 0) use(examples.subspan(first, end - first), first);
    }
}

void ModelPredictor::each_batch(const LoadedModel& network, std::span<const Example> examples,
                                const UseBatch& use) const {
    const at::NoGradGuard no_gradient;
    network.model().eval();
    divide(examples, use);
    network.model().train();
}

Prediction ModelPredictor::prediction_for(const Question& question, const std::int64_t* ids,
                                          const float* digest) const {
    const float log_total = digest[log_total_column];
    const float* logits = digest + choice_columns;
    Prediction prediction;
    prediction.probabilities.reserve(question.choices.size());
    Argmax among_choices;
    const std::int64_t answer = vocabulary_->id(question.answer);
    bool fair = true;
    std::vector<bool> offered(vocabulary_->size());
    for (std::int64_t choice = 0; choice < std::ssize(question.choices); ++choice) {
        const std::int64_t id = ids[choice];
        fair = fair && !choice_filter_.is_unscorable(id, answer);
        // A choice that is listed twice does not tie with itself.
        const bool scored = id != Vocabulary::unknown && !offered[id];
        offered[id] = true;
        prediction.probabilities.push_back(
            scored ? std::exp(static_cast<double>(logits[choice]) - log_total) : 0);
        if (scored) among_choices.offer(choice, logits[choice]);
    }
    if (question.choices.empty()) {  // its answer stands in the place of the first choice
        const double log = static_cast<double>(logits[0]) - log_total;
        prediction.probabilities = {answer != Vocabulary::unknown ? std::exp(log) : 0};
    }
    if (!std::isfinite(log_total)) return prediction;
    // A question without an answer is not being scored.
    if (among_choices.index() >= 0 && (fair || question.answer.empty())) {
        prediction.choice = question.choices[among_choices.index()];
    }
    if (digest[best_count_column] == 1) {
        const auto id = static_cast<std::int64_t>(digest[best_token_column]);
        prediction.token = id < vocabulary_->size() ? vocabulary_->tokens()[id] : "<unused>";
        if (question.choices.empty())
            prediction.choice =
                id == answer && id != Vocabulary::unknown ? question.answer : prediction.token;
    }
    return prediction;
}

std::vector<Prediction> ModelPredictor::answer_in_tokens(std::span<const Example> examples,
                                                         const Forward& forward) {
    std::vector<std::size_t> owners(forward ? examples.size() : 0);
    std::iota(owners.begin(), owners.end(), 0);
    const Tensor logits =
        forward ? forward(pack(examples), owners) : network_->logits(pack(examples));
    std::vector<const Question*> questions;
    std::int64_t most = 1;
    for (const Example& example : examples) {
        for (const Question& question : example.questions) {
            questions.push_back(&question);
            most = std::max(most, std::ssize(question.choices));
        }
    }
    const auto each_row = [&](const auto& body) {
        at::parallel_for(0, std::ssize(questions), 64, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t row = begin; row < end; ++row) body(row, *questions[row]);
        });
    };
    const Tensor choices = at::zeros({std::ssize(questions), most}, at::kLong);
    auto* ids = choices.mutable_data_ptr<std::int64_t>();
    each_row([&](std::int64_t row, const Question& question) {
        if (question.choices.empty()) ids[row * most] = vocabulary_->id(question.answer);
        std::ranges::transform(question.choices, ids + row * most,
                               [&](const std::string& choice) { return vocabulary_->id(choice); });
    });
    const Tensor digest = digest_of(logits, choices);
    const float* numbers = digest.const_data_ptr<float>();
    std::vector<Prediction> predictions(questions.size());
    each_row([&](std::int64_t row, const Question& question) {
        predictions[row] =
            prediction_for(question, ids + row * most, numbers + row * (choice_columns + most));
    });
    return predictions;
}

std::vector<Prediction> ModelPredictor::answer(std::span<const Example> examples,
                                               const Forward& forward) {
    std::vector<Prediction> all;
    each_batch(*network_, examples, [&](std::span<const Example> part, std::size_t first) {
        const Forward shifted = [&](const nn::Batch& batch, std::span<const std::size_t> in_part) {
            std::vector<std::size_t> owners(in_part.begin(), in_part.end());
            for (std::size_t& owner : owners) owner += first;
            return forward(batch, owners);
        };
        std::vector<Prediction> more;
        if (vocabulary_->sequences()) {
            Decoder decoder(*network_, *vocabulary_, limits_, forward ? shifted : Forward());
            more = answer_in_sequences(decoder, *vocabulary_, choice_filter_, room_, part);
        } else {
            more = answer_in_tokens(part, forward ? shifted : Forward());
        }
        std::ranges::move(more, std::back_inserter(all));
    });
    return all;
}

nn::Stack& ModelPredictor::open_model() const {
    if (!is_open()) refuse();
    return *network_->stack();
}

Recording ModelPredictor::record(const Example& example, std::size_t question) {
    const Example one{example.context, {example.questions.at(question)}};
    Recording recording;
    each_batch(*network_, {&one, 1}, [&](std::span<const Example> part, std::size_t /*first*/) {
        const nn::Batch batch = pack(part);
        Recorder recorder;
        const nn::Interception interception(open_model(), recorder);
        network_->logits(batch);
        recording.activations = std::move(recorder.activations);
    });
    std::vector<std::int64_t> ids;
    vocabulary_->encode(
        std::string(context_for(one.questions[0], one.context)) + " " + one.questions[0].prompt,
        ids);
    for (const std::int64_t id : ids) recording.tokens.push_back(vocabulary_->tokens()[id]);
    return recording;
}

std::vector<Prediction> ModelPredictor::predict_with(std::span<const Trial> trials) {
    std::vector<Prediction> predictions;
    while (!trials.empty()) {
        const auto part = trials.first(std::min(std::ssize(trials), limits_.questions));
        trials = trials.subspan(part.size());
        std::vector<Example> examples;
        for (const Trial& trial : part)
            examples.push_back(
                {trial.example->context, {trial.example->questions.at(trial.question)}});
        std::vector<Prediction> answered =
            answer(examples, [&](const nn::Batch& batch, std::span<const std::size_t> owners) {
                Editor editor(batch, part, owners);
                const nn::Interception interception(open_model(), editor);
                Tensor logits = network_->logits(batch);
                editor.require_all_made();
                return logits;
            });
        std::ranges::move(answered, std::back_inserter(predictions));
    }
    return predictions;
}

HiddenStates ModelPredictor::hidden_states(std::span<const Example> examples, bool untrained) {
    if (untrained && !untrained_) untrained_ = make_untrained_();
    const LoadedModel& network = untrained && untrained_ ? *untrained_ : *network_;
    HiddenStates states;
    each_batch(network, examples, [&](std::span<const Example> part, std::size_t /*first*/) {
        const nn::Batch batch = pack(part);
        call_plugin(network.label(), "showing its states", [&] {
            const std::vector<Tensor> layers = network.model().hidden_states(batch);
            states.layers.resize(layers.size());
            for (std::size_t layer = 0; layer < layers.size(); ++layer) {
                states.width = layers[0].size(-1);
                const Tensor values = layers[layer]
                                          .to(at::kCPU, at::kFloat)
                                          .contiguous()
                                          .view({batch.readouts.numel(), states.width});
                const float* first = values.const_data_ptr<float>();
                states.layers[layer].insert(states.layers[layer].end(), first,
                                            first + values.numel());
            }
        });
    });
    return states;
}

}  // namespace tomnn::host
