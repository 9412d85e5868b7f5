#pragma once

#include <cstdint>
#include <vector>

#include "host/data.hpp"
#include "host/packing.hpp"

namespace tomnn::host {

/// What a model's shape takes from the data.
struct ModelSize {
    std::int64_t vocabulary = 0;
    std::int64_t positions = 0;
};

/// What a run will take. Making one allocates no model, and rejects options that do not fit.
struct Plan {
    std::vector<Split> splits;
    Tags facts;
    ModelSize size;
    std::vector<std::string> side_checksums = {};  ///< see OutsideData::side_files
    std::int64_t parameters = 0;
    std::int64_t steps = 0;
    double tokens = 0;            ///< over all training, counting a shared context once
    double flops = 0;             ///< forward and backward, over all training
    double weight_bytes = 0;      ///< with gradients and AdamW's moments
    double activation_bytes = 0;  ///< of one micro-batch, on a single rank
};

Plan make_plan(const RunSpec& spec, const Data& data, const Vocabulary& vocabulary);
Plan make_plan(const RunSpec& spec);

Vocabulary vocabulary_of(const RunSpec& spec, const Data& data);
ModelSetup model_setup(const RunSpec& spec, ModelSize size);
Layout training_layout(const RunSpec& spec);
/// Those that `evaluation.splits` selects.
std::vector<Split> evaluated_splits(const RunSpec& spec, const Data& data);

}  // namespace tomnn::host
