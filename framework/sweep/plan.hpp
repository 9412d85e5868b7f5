#pragma once

#include <cstdint>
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
    double tokens = 0;                       ///< over all training, counting a shared context once
    double flops = 0;                        ///< forward and backward, over all training
    double weight_bytes = 0;                 ///< with gradients and AdamW's moments
    double activation_bytes = 0;             ///< of one micro-batch, on a single rank
    double logit_bytes = 0;                  ///< likewise; they are fp32 at any precision
    double plain_scratch_bytes = 0;          ///< likewise: see ModelCost
    double scoring_bytes = 0;                ///< of one forward pass of scoring, with its logits
    double plain_scoring_scratch_bytes = 0;  ///< likewise: see ModelCost
    std::vector<std::string> remarks = {};   ///< of the model, on options that it cannot honour
    std::int64_t longest_input = 0;          ///< in tokens, of a sample of every split
};

}  // namespace tomnn::host
