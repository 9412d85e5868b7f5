#include "eval/predictor.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>

#include "system/blame.hpp"

namespace tomnn::host {
namespace {

/// Finds the one largest score. A tie for it, or any NaN, leaves no winner.
class Winner {
  public:
    void offer(std::int64_t index, float score) {
        if (score > best_) {
            best_ = score;
            index_ = index;
        } else if (!(score < best_)) {
            index_ = -1;
            if (std::isnan(score)) best_ = score;
        }
    }
    std::int64_t index() const { return index_; }

  private:
    float best_ = -std::numeric_limits<float>::infinity();
    std::int64_t index_ = -1;
};

}  // namespace

NetworkPredictor::NetworkPredictor(const Network& network, const Vocabulary& vocabulary,
                                   std::int64_t batch_size,
                                   const std::vector<std::int64_t>& unoffered,
                                   std::function<Network()> make_untrained)
    : network_(&network),
      vocabulary_(&vocabulary),
      contest_(vocabulary, unoffered),
      batch_size_(batch_size),
      batcher_(network.batcher(vocabulary)),
      make_untrained_(std::move(make_untrained)) {}

void NetworkPredictor::each_batch(
    const Network& network, std::span<const Example> examples,
    const std::function<void(std::span<const Example>, const nn::Batch&)>& use) {
    const at::NoGradGuard no_gradient;
    network.model().eval();
    while (!examples.empty()) {
        std::size_t count = 0;
        std::int64_t questions = 0;
        while (count < examples.size() && questions < batch_size_) {
            questions += std::ssize(examples[count++].questions);
        }
        const LabelledBatch packed =
            batcher_.make(static_cast<std::int64_t>(count),
                          [&](std::int64_t begin, std::int64_t end, Packer& packer, Rows& rows) {
                              for (const Example& example : examples.subspan(begin, end - begin)) {
                                  packer.add(example.context, example.questions, rows);
                              }
                          });
        if (questions > 0) use(examples.first(count), packed.batch);
        examples = examples.subspan(count);
    }
    network.model().train();
}

Prediction NetworkPredictor::prediction_for(const Question& question, std::span<const float> logits,
                                            float log_total) const {
    Prediction prediction;
    prediction.probabilities.reserve(question.choices.size());
    Winner among_choices;
    const std::int64_t answer = vocabulary_->id(question.answer);
    bool fair = true;
    std::vector<bool> offered(vocabulary_->size());
    for (auto choice = question.choices.begin(); choice != question.choices.end(); ++choice) {
        const std::int64_t id = vocabulary_->id(*choice);
        fair = fair && !contest_.spoils(id, answer);
        // A choice that is listed twice does not tie with itself.
        const bool scored = id != Vocabulary::unknown && !offered[id];
        offered[id] = true;
        prediction.probabilities.push_back(
            scored ? std::exp(static_cast<double>(logits[id]) - log_total) : 0);
        if (scored) among_choices.offer(choice - question.choices.begin(), logits[id]);
    }
    if (!std::isfinite(log_total)) return prediction;
    // A question without an answer is not being scored.
    if (among_choices.index() >= 0 && (fair || question.answer.empty())) {
        prediction.choice = question.choices[among_choices.index()];
    }

    Winner among_all;
    for (std::int64_t id = 0; id < std::ssize(logits); ++id) among_all.offer(id, logits[id]);
    if (const std::int64_t id = among_all.index(); id >= 0) {
        prediction.token = id < vocabulary_->size() ? vocabulary_->tokens()[id] : "<unused>";
    }
    return prediction;
}

std::vector<Prediction> NetworkPredictor::predict(std::span<const Example> examples) {
    std::vector<Prediction> predictions;
    each_batch(*network_, examples, [&](std::span<const Example> part, const nn::Batch& batch) {
        const Tensor logits = network_->logits(batch).cpu().contiguous();
        const Tensor log_totals = logits.logsumexp(1);
        std::vector<const Question*> questions;
        for (const Example& example : part) {
            for (const Question& question : example.questions) questions.push_back(&question);
        }
        const std::size_t first = predictions.size();
        predictions.resize(first + questions.size());
        const std::int64_t width = logits.size(1);
        const float* scores = logits.const_data_ptr<float>();
        const float* totals = log_totals.const_data_ptr<float>();
        at::parallel_for(0, std::ssize(questions), 64, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t row = begin; row < end; ++row) {
                predictions[first + row] = prediction_for(
                    *questions[row], std::span(scores + row * width, width), totals[row]);
            }
        });
    });
    return predictions;
}

HiddenStates NetworkPredictor::hidden_states(std::span<const Example> examples, bool untrained) {
    if (dynamic_cast<nn::ShowsStates*>(&network_->model()) == nullptr) return {};
    if (untrained && !untrained_) untrained_ = make_untrained_();
    const Network& network = untrained && untrained_ ? *untrained_ : *network_;
    HiddenStates states;
    each_batch(network, examples, [&](std::span<const Example> /*part*/, const nn::Batch& batch) {
        blaming(network.label(), "showing its states", [&] {
            const std::vector<Tensor> layers =
                dynamic_cast<nn::ShowsStates&>(network.model()).hidden_states(batch);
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
