#pragma once

#include <cstdint>
#include <vector>

#include "data/setup.hpp"

namespace tomnn::host {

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

}  // namespace tomnn::host
