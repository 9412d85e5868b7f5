#pragma once

#include <memory>
#include <optional>

#include "nn/distinct.hpp"
#include "tomnn/nn/pass.hpp"

namespace tomnn::nn {

/// What the plain attention works out from a batch.
struct Grid {
    Tensor tokens;  ///< Batch::grid(), flat; undefined where no row is short
    Tensor angles;  ///< [rows, length, 2, head width]
    Tensor bias;    ///< to add to the scores; undefined where causality is all the mask
    Tensor places;  ///< [rows, 1, 1, length]: the positions
    std::optional<at::ScalarType> type;  ///< of the bias; none until the grid is made
};

/// How attention tells positions apart. Any tensor may be undefined.
struct Placing {
    Tensor rotary = {};  ///< see rotary_table()
    Tensor slopes = {};  ///< [heads]: what a score loses for each token of distance
    /// Layers that see one batch with the same heads and window can share this, and make it once.
    std::shared_ptr<Grid> grid = std::make_shared<Grid>();
    Locality locality = {};

    /// How many of the last `length` tokens the last of them sees.
    std::int64_t reach(std::int64_t length) const {
        return locality.window > 0 ? std::min(locality.window, length) : length;
    }
};

/// [positions, 2, head width]: cosines and signed sines. They turn channel i with channel
/// i + width / 2, as Hugging Face does.
Tensor rotary_table(std::int64_t positions, std::int64_t head_width, double base);
/// 2^(-8h / heads) for h from 1.
Tensor geometric_slopes(std::int64_t heads);
/// ALiBi's slopes (Press and others 2022): those of the largest power of two that `heads` holds,
/// then every other one of twice as many.
Tensor alibi_slopes(std::int64_t heads);

/// Causal attention, from [tokens, queries | keys | values]. The input and the output have a row
/// for each of the `distinct` tokens.
Tensor attend_at_tokens(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing,
                        const DistinctTokens& distinct);
/// attend_at_tokens(), from a row of projections for each word of the vocabulary.
Tensor attend_by_word(const Tensor& table, const Batch& batch, Heads heads, const Placing& placing,
                      const DistinctTokens& distinct);
/// The same for the read-outs alone: [readouts, queries] and [tokens, keys | values]. Read-outs at
/// one token must have the same query.
Tensor attend_at_readouts(const Tensor& queries, const Tensor& keys_and_values, const Batch& batch,
                          Heads heads, const Placing& placing, const DistinctTokens& distinct = {});

}  // namespace tomnn::nn
