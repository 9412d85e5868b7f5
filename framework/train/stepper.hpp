#pragma once

#include <cstdint>
#include <vector>

#include "nn/precision.hpp"
#include "store/results.hpp"
#include "train/optimizer.hpp"

namespace tomnn::host {

/// What one training needs. All of it must outlive the trainer.
struct Training {
    const RunSpec& spec;
    const Dataset& data;
    const Vocabulary& vocabulary;
    const LoadedModel& network;
    ProcessGroup& group;
    std::int64_t steps;
    std::vector<std::int64_t> unoffered = {};  ///< see Coverage
    std::int64_t earlier_steps = 0;            ///< of the runs that the weights start from
    /// For evaluation.every: the metrics after that step. Only rank 0 calls it.
    std::function<std::vector<MetricRow>(std::int64_t step)> evaluate = {};
    std::int64_t pause_at = 0;  ///< a step after which to save and throw Paused; 0 for none
};

struct StepResult {
    Tensor loss;  ///< this rank's share of it
    Tensor gradient_norm;
};

/// One optimiser step. Its questions follow from its number alone: they are a window on an
/// endless stream of shuffled epochs, which ranks and micro-batches divide between them. Each task
/// of a mixture has a stream of its own, and its own micro-batches.
class Stepper {
  public:
    explicit Stepper(const Training& training);

    /// This rank's micro-batches of a step.
    std::vector<LabelledBatch> batches(std::int64_t step);
    /// Adds their gradients to the parameters', and returns their share of the task's loss.
    Tensor accumulate(const std::vector<LabelledBatch>& batches);
    StepResult train_step(std::int64_t step);

    /// What the model logged in the last step, with its extra loss: means over this rank's
    /// micro-batches.
    std::map<std::string, double> scalars() const;

    Optimizer& optimizer() { return optimizer_; }
    /// Whether a product has been made in bf16, whatever was asked for.
    bool used_bf16() const { return used_bf16_; }

  private:
    /// These two take the questions from `first` up to `last` of the split's stream.
    std::vector<Example> examples(const Split& split, std::int64_t first, std::int64_t last) const;
    LabelledBatch pack(const Split& split, std::int64_t first, std::int64_t last);

    Training training_;
    std::vector<Stream> streams_;
    Random order_, labels_, noise_;
    bool shuffle_labels_, every_token_;
    nn::Precision precision_;
    bool used_bf16_ = false;
    std::map<std::string, std::vector<Tensor>> scalars_;
    Batcher batcher_;
    Parameters parameters_;
    Optimizer optimizer_;
};

}  // namespace tomnn::host
