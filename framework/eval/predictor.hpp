#pragma once

#include <functional>
#include <optional>

#include "eval/sequences.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::host {

/// Answers questions in fp32, so that a score does not depend on the precision of training.
class ModelPredictor : public Predictor {
  public:
    /// `make_untrained` is called only if somebody asks for the untrained model's states.
    ModelPredictor(const LoadedModel& network, const Vocabulary& vocabulary, PassLimits limits,
                   const std::vector<std::int64_t>& unoffered = {},
                   std::function<LoadedModel()> make_untrained = {});

    const ChoiceFilter& choice_filter() const { return choice_filter_; }
    /// For data that is longer than the model's own was: see answer_in_sequences().
    void make_room(std::int64_t tokens) { room_ = std::max(room_, tokens); }

    std::vector<Prediction> predict(std::span<const Example> examples) override;
    HiddenStates hidden_states(std::span<const Example> examples, bool untrained) override;
    bool is_open() const override { return network_->stack() != nullptr; }
    Recording record(const Example& example, std::size_t question) override;
    std::vector<Prediction> predict_with(std::span<const Trial> trials) override;

  private:
    /// It is told a part of the examples, and the place of the first among them all.
    using UseBatch = std::function<void(std::span<const Example>, std::size_t first)>;
    void each_batch(const LoadedModel& network, std::span<const Example> examples,
                    const UseBatch& use) const;
    void divide(std::span<const Example> examples, const UseBatch& use) const;
    std::vector<std::int64_t> row_lengths(const Example& example) const;
    std::vector<Prediction> answer(std::span<const Example> examples, const Forward& forward);
    nn::Batch pack(std::span<const Example> examples);
    nn::Stack& open_model() const;
    std::vector<Prediction> answer_in_tokens(std::span<const Example> examples,
                                             const Forward& forward);
    Prediction prediction_for(const Question& question, const std::int64_t* ids,
                              const float* digest) const;

    const LoadedModel* network_;
    const Vocabulary* vocabulary_;
    ChoiceFilter choice_filter_;
    PassLimits limits_;
    std::int64_t room_;
    Batcher batcher_;
    std::function<LoadedModel()> make_untrained_;
    std::optional<LoadedModel> untrained_;
};

}  // namespace tomnn::host
