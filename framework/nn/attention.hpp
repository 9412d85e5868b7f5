#pragma once

#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {

/// How attention tells positions apart. Either may be undefined.
struct Placing {
    Tensor rotary = {};  ///< see rotary_table()
    Tensor slopes = {};  ///< [heads]: what a score loses for each token of distance
};

/// ALiBi's slopes (Press and others 2022): 2^(-8h / heads) for h from 1.
Tensor alibi_slopes(std::int64_t heads);

/// attention() and attention_at_readouts(), with slopes.
Tensor attend_at_tokens(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing,
                        const DistinctTokens& distinct);
Tensor attend_at_readouts(const Tensor& queries, const Tensor& keys_and_values, const Batch& batch,
                          Heads heads, const Placing& placing);

}  // namespace tomnn::nn
