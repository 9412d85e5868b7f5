#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "data/setup.hpp"

namespace tomnn::host {

/// What a run will take. Making one allocates no model, and rejects options that do not fit.
struct Plan {
    std::vector<Split> splits;
    Tags facts;
    ModelSize size;
    std::vector<std::string> side_checksums = {};  ///< see Task::side_files
    std::int64_t parameters = 0;
    std::int64_t steps = 0;
    double tokens = 0;                      ///< over all training, counting a shared context once
    double flops = 0;                       ///< forward and backward, over all training
    double weight_bytes = 0;                ///< with gradients and AdamW's moments
    double activation_bytes = 0;            ///< of one micro-batch, on a single rank
    double logit_bytes = 0;                 ///< likewise; they are fp32 at any precision
    double scoring_bytes = 0;               ///< of one forward pass of scoring, with its logits
    std::vector<std::string> remarks = {};  ///< of the model, on options that it cannot honour
    std::int64_t longest_input = 0;         ///< in tokens, of a sample of every split
};

/// Lets each evaluator reject its options.
void require_valid_evaluators(const RunSpec& spec);

using SampleVisit = std::function<void(const Split&, const Example&, const Rows&)>;
/// Twice the longest input in a sample of every split, with all that the model should write or
/// choose among. Files are read whole.
std::int64_t positions_for(const Dataset& data, const Vocabulary& vocabulary,
                           const SampleVisit& visit = {});

/// Plans runs on one task and vocabulary, which must outlive it. What they share is done once.
class Planner {
  public:
    Planner(const Dataset& data, const Vocabulary& vocabulary)
        : data_(data), vocabulary_(vocabulary) {}
    Plan plan(const RunSpec& spec);

  private:
    struct Sampled {
        double questions = 0, tokens = 0, readouts = 0;
    };
    struct Costed {
        ModelCost cost;
        std::vector<std::string> remarks;
    };
    const Sampled& training_sample(const Split& split, Layout layout);
    const Costed& cost_of(const RunSpec& spec, const ModelSize& size);
    void note_sizes(const Example& example, const Rows& rows);
    double scoring_bytes(const RunSpec& spec, const Plan& plan, const ModelCost& cost) const;
    void add_training(Plan& plan, const RunSpec& spec, const ModelCost& cost);

    const Dataset& data_;
    const Vocabulary& vocabulary_;
    std::set<std::string> checked_splits_;
    std::int64_t positions_ = 0, longest_input_ = 0;
    /// The most that any question of the sample has, over all its choices.
    std::int64_t most_tokens_ = 0, most_readouts_ = 1;
    std::vector<std::string> side_checksums_;
    std::map<std::pair<std::string, Layout>, Sampled> samples_;
    std::map<std::string, Costed> costs_;
};

}  // namespace tomnn::host
