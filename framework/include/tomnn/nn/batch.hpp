#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>

namespace tomnn::nn {

using at::Tensor;
class TreeIndex;

/// What a model reads. Every tensor is int64 and on the model's device.
///
/// By default a row is one question behind its context, padded on the right, and the tensors
/// "per token" are [rows, length].
///
/// For a model with Model::packed_rows() they are [tokens], without padding, and a row is a
/// tree in depth-first order: a context, with its questions hanging from it.
///
/// Either way an index of a token counts through the flattened tensor.
struct Batch {
    std::int64_t rows = 0;
    std::int64_t length = 0;  ///< of the longest row
    bool branched = false;    ///< some row holds more than one question
    bool checkpoint = false;  ///< activation checkpointing is asked for: see nn::checkpointed
    /// The number of the training step, from 0, with those of earlier stages. -1 in scoring.
    std::int64_t step = -1;

    Tensor tokens;     ///< per token: its id
    Tensor positions;  ///< per token: how many tokens precede it in its own question
    Tensor previous;   ///< per token: the index of the token before it, or -1
    Tensor ends;       ///< per token j: the mask, in that token i sees j if j <= i < ends[j]
    Tensor slots;      ///< per token: its place in a flattened [rows, length] grid

    Tensor row_starts;      ///< [rows + 1]
    Tensor readouts;        ///< [readouts]: the tokens after which logits are wanted, row by row
    Tensor readout_starts;  ///< [rows + 1], into `readouts`
    std::shared_ptr<TreeIndex> index = {};  ///< tomnn's own notes on `previous`, which layers share

    /// [rows, length]: the token in each place of the grid. A short row repeats its last.
    Tensor grid() const;
    /// [rows, 1, length, length], true where the third index may attend to the fourth.
    Tensor mask() const;
    /// Picks [readouts, width] from [tokens, width] or [rows, length, width].
    Tensor read(const Tensor& states) const;
};

}  // namespace tomnn::nn
