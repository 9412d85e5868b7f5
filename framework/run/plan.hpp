#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sweep/plan.hpp"

namespace tomnn::host {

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
    void add_scoring(Plan& plan, const RunSpec& spec, const ModelCost& cost) const;
    void add_training(Plan& plan, const RunSpec& spec, const ModelCost& cost);

    const Dataset& data_;
    const Vocabulary& vocabulary_;
    std::set<std::string> checked_splits_;
    std::int64_t positions_ = 0, longest_input_ = 0;
    /// The most that any question of the sample has, over all its choices.
    std::int64_t most_tokens_ = 0, most_readouts_ = 1;
    /// The most tokens for each question of an example, where they share their context.
    std::int64_t most_in_a_tree_ = 0;
    std::vector<std::string> side_checksums_;
    std::map<std::pair<std::string, Layout>, Sampled> samples_;
    std::map<std::string, Costed> costs_;
};

}  // namespace tomnn::host
