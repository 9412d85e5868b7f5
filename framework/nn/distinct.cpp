#include "nn/distinct.hpp"

#include <ATen/ATen.h>

#include <vector>

#include "nn/precision.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {

DistinctTokens::DistinctTokens(const Batch& batch, std::int64_t model_width) {
    TORCH_CHECK(batch.tokens.dim() == 1, "DistinctTokens: the model must take packed rows");
    if (!batch.tokens.is_cpu() || takes_gpu_path(at::kCPU)) return;
    const std::int64_t tokens = batch.tokens.numel();
    const auto* ids = batch.tokens.const_data_ptr<std::int64_t>();
    const auto* previous = batch.previous.const_data_ptr<std::int64_t>();
    const auto* row_starts = batch.row_starts.const_data_ptr<std::int64_t>();

    // One trie over all the rows. Its nodes are the distinct tokens.
    constexpr std::int64_t none = -1;
    std::vector<std::int64_t> token_of, node_of(tokens), child(tokens, none), sibling(tokens, none);
    std::vector<std::int64_t> starts{0};
    std::int64_t root_child = none;
    for (std::int64_t row = 0; row < batch.rows; ++row) {
        for (std::int64_t token = row_starts[row]; token < row_starts[row + 1]; ++token) {
            auto* link = previous[token] < 0 ? &root_child : &child[node_of[previous[token]]];
            while (*link != none && ids[token_of[*link]] != ids[token]) link = &sibling[*link];
            if (*link == none) {
                *link = std::ssize(token_of);
                token_of.push_back(token);
            }
            node_of[token] = *link;
        }
        starts.push_back(std::ssize(token_of));
    }
    // Recurrences copy the states out and back, which at width 64 costs a tenth of a layer.
    const std::int64_t repeats = tokens - std::ssize(token_of);
    if (repeats == 0 || (model_width < 128 && repeats * model_width < 6 * tokens)) return;
    firsts = at::tensor(token_of);
    first_starts = at::tensor(starts);
    places = at::tensor(node_of);
}

Tensor DistinctTokens::pick(const Tensor& per_token) const {
    return firsts.defined() ? gather(per_token, firsts) : per_token;
}

Tensor DistinctTokens::spread(const Tensor& per_distinct) const {
    return places.defined() ? gather(per_distinct, places) : per_distinct;
}

}  // namespace tomnn::nn
