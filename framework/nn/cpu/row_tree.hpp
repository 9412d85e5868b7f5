#pragma once

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {

/// One row, with tokens counted from its start, and a slot for each token's state. A token's last
/// child takes over its slot, so a row needs one for each level of branching.
class RowTree {
  public:
    RowTree(const Trees& trees, Index row)
        : start(trees.row_starts[row]),
          length(trees.row_starts[row + 1] - start),
          previous_(trees.previous + start),
          ends_(trees.ends + start),
          slots_(reinterpret_cast<int*>(scratch(Scratch::order, length + 1)) + 1) {
        slots_[-1] = 0;
        for (Index token = 0; token < length; ++token) {
            const Index before = parent(token);
            slots_[token] = slots_[before] + (before >= 0 && ends_[token] == ends_[before] ? 0 : 1);
            slot_count = greater(slot_count, slots_[token] + 1);
        }
    }

    /// -1 for a root. That has slot 0, which no token has.
    Index parent(Index token) const { return greater(previous_[token] - start, -1); }
    Index slot(Index token) const { return slots_[token]; }
    bool is_leaf(Index token) const { return ends_[token] == start + token + 1; }

    const Index start, length;
    Index slot_count = 1;

  private:
    const Index *previous_, *ends_;
    int* slots_;
};

}  // namespace tomnn::nn::cpu::TOMNN_ISA
