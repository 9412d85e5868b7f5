#pragma once

#include <functional>
#include <optional>

#include "eval/sequences.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::host {

/// Answers questions in fp32, so that a score does not depend on the precision of training.
class NetworkPredictor : public Predictor, public Inspector, public Inside {
  public:
    /// `make_untrained` is called only if somebody asks for the untrained model's states.
    NetworkPredictor(const Network& network, const Vocabulary& vocabulary, std::int64_t batch_size,
                     const std::vector<std::int64_t>& unoffered = {},
                     std::function<Network()> make_untrained = {});

    const Contest& contest() const { return contest_; }
    /// For data that is longer than the model's own was: see answer_in_sequences().
    void make_room(std::int64_t tokens) { room_ = std::max(room_, tokens); }
    Answered answer(std::span<const Example> examples, const Forward& forward = {});

    std::vector<Prediction> predict(std::span<const Example> examples) override {
        return answer(examples).predictions;
    }
    HiddenStates hidden_states(std::span<const Example> examples, bool untrained) override;
    bool is_open() const override { return network_->stack() != nullptr; }
    Recording record(const Example& example, std::size_t question) override;
    std::vector<Prediction> predict_with(std::span<const Trial> trials) override;

  private:
    void each_batch(const Network& network, std::span<const Example> examples,
                    const std::function<void(std::span<const Example>)>& use) const;
    nn::Batch pack(std::span<const Example> examples);
    nn::Stack& open_model() const;
    Answered answer_in_tokens(std::span<const Example> examples, const Forward& forward);
    Prediction prediction_for(const Question& question, const std::int64_t* ids,
                              const float* digest) const;

    const Network* network_;
    const Vocabulary* vocabulary_;
    Contest contest_;
    std::int64_t batch_size_, room_;
    Batcher batcher_;
    std::function<Network()> make_untrained_;
    std::optional<Network> untrained_;
};

}  // namespace tomnn::host
