#pragma once

// What a run's options make of its data.

#include <cstdint>
#include <vector>

#include "data/data.hpp"
#include "data/packing.hpp"
#include "data/pass_limits.hpp"

namespace tomnn::host {

/// What a model's shape takes from the data, and its weights keep for good.
struct ModelSize {
    std::int64_t vocabulary = 0;
    std::int64_t positions = 0;
    std::int64_t arithmetic_version = 2;  ///< see ModelSetup
};

Vocabulary vocabulary_of(const RunSpec& spec, const Data& data);
ModelSetup model_setup(const RunSpec& spec, ModelSize size);
inline PassLimits pass_limits(const RunSpec& spec) {
    return {spec.evaluation.batch_size, spec.evaluation.batch_tokens};
}
Layout training_layout(const RunSpec& spec);
/// Those that `evaluation.splits` selects.
std::vector<Split> evaluated_splits(const RunSpec& spec, const Data& data);

}  // namespace tomnn::host
