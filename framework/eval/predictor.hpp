#pragma once

#include <functional>
#include <optional>

#include "data/contest.hpp"
#include "model/network.hpp"

namespace tomnn::host {

/// Answers questions in fp32, so that a score does not depend on the precision of training.
class NetworkPredictor : public Predictor, public Inspector {
  public:
    /// `make_untrained` is called only if somebody asks for the untrained model's states.
    NetworkPredictor(const Network& network, const Vocabulary& vocabulary, std::int64_t batch_size,
                     const std::vector<std::int64_t>& unoffered = {},
                     std::function<Network()> make_untrained = {});

    const Contest& contest() const { return contest_; }
    std::vector<Prediction> predict(std::span<const Example> examples) override;
    HiddenStates hidden_states(std::span<const Example> examples, bool untrained) override;

  private:
    void each_batch(const Network& network, std::span<const Example> examples,
                    const std::function<void(std::span<const Example>, const nn::Batch&)>& use);
    Prediction prediction_for(const Question& question, const std::int64_t* ids,
                              const float* digest) const;

    const Network* network_;
    const Vocabulary* vocabulary_;
    Contest contest_;
    std::int64_t batch_size_;
    Batcher batcher_;
    std::function<Network()> make_untrained_;
    std::optional<Network> untrained_;
};

}  // namespace tomnn::host
