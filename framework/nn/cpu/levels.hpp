#pragma once

// What the GRU and the LSTM share. A thread takes some rows, and goes through their tokens by
// depth: those of one depth do not wait for each other, so they meet the recurrent weights in one
// product.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {

/// The tokens of some rows, sorted by depth.
struct Levels {
    Levels(const Trees& trees, Index first_row, Index end_row)
        : first(trees.row_starts[first_row]), tokens(trees.row_starts[end_row] - first) {
        const Index* depths = trees.positions + first;
        for (Index token = 0; token < tokens; ++token) count = greater(count, depths[token] + 1);
        sorted = reinterpret_cast<Index*>(scratch(Scratch::order, 2 * (tokens + count + 2)));
        starts = sorted + tokens;
        for (Index level = 0; level < count + 2; ++level) starts[level] = 0;
        for (Index token = 0; token < tokens; ++token) ++starts[depths[token] + 2];
        for (Index level = 2; level < count + 2; ++level) {
            widest = greater(widest, starts[level]);
            starts[level] += starts[level - 1];
        }
        for (Index token = 0; token < tokens; ++token) {
            sorted[starts[depths[token] + 1]++] = first + token;
        }
    }

    Index first, tokens;
    Index count = 0, widest = 0;
    Index* sorted;
    Index* starts;  // [count + 1], into `sorted`
};

/// The groups follow from the shapes alone, as a product's rounding may depend on its height. Wide
/// weights are packed for each product, which takes more rows to pay for.
template <class Body>
void each_group(const Trees& trees, Index width, Body body) {
    const Index groups =
        lesser(trees.rows, round_up(divide_up(trees.rows, width > 256 ? 48 : 6), 2));
    parallel(groups, [&](Index group) {
        [[maybe_unused]] const NoDenormals no_denormals;
        body(Levels(trees, trees.rows * group / groups, trees.rows * (group + 1) / groups));
    });
}

/// Going by depth jumps from row to row, so the processor cannot foresee the next token's parts.
TOMNN_INLINE void ask_for(const float* first, Index parts, Index stride) {
    for (Index part = 0; part < parts; ++part) __builtin_prefetch(first + part * stride, 0, 2);
}

/// Each gate's [width, width] of `weight`, transposed, so that the products read it in place.
inline const float* turned_gates(const float* weight, Index gates, Index width) {
    float* turned = scratch(Scratch::shared, gates * width * width);
    for (Index line = 0; line < gates * width; ++line) {
        float* to = turned + line / width * width * width + line % width;
        for (Index at = 0; at < width; ++at) to[at * width] = weight[line * width + at];
    }
    return turned;
}

/// Copies the output of each token's parent into a line of `before`, and zeros for a root.
TOMNN_INLINE void gather_parents(const Trees& trees, const Index* tokens, Index size, Index width,
                                 const float* output, float* before) {
    for (Index line = 0; line < size; ++line) {
        const Index parent = trees.previous[tokens[line]];
        each_vector(width, [&](Index at, Index count) {
            store(before + line * width + at,
                  parent < 0 ? Vector{} : load(output + parent * width + at, count), count);
        });
    }
}

/// Adds each line of `lines` to the row of its token's parent in `carried`, which begins at
/// `first`.
TOMNN_INLINE void add_to_parents(const Trees& trees, const Index* tokens, Index size, Index width,
                                 const float* lines, Index first, float* carried) {
    for (Index line = 0; line < size; ++line) {
        float* to = carried + (trees.previous[tokens[line]] - first) * width;
        each_vector(width, [&](Index at, Index count) {
            add_to(to + at, load(lines + line * width + at, count), count);
        });
    }
}

TOMNN_INLINE Vector hyperbolic_tangent(Vector x) { return 2.0F * sigmoid(2.0F * x) - 1.0F; }

}  // namespace tomnn::nn::cpu::TOMNN_ISA
