#pragma once

#include <map>
#include <memory>
#include <vector>

#include "nn/paths.hpp"

namespace tomnn::nn {

/// What the plain operations work out from the shape of a batch's trees. Each part is made once,
/// for all layers, and with `previous` on the host none of them waits for a GPU.
class TreeIndex {
  public:
    explicit TreeIndex(Tensor previous, Tensor on_host = {})
        : previous_(std::move(previous)), on_host_(std::move(on_host)) {}
    /// The batch's own, unless it has none or has been given other trees since.
    static std::shared_ptr<TreeIndex> of(const Batch& batch);

    const Paths& paths(bool fork = true);
    /// [tokens * taps]: each token and those before it. The number of tokens stands for none.
    const Tensor& ancestors(std::int64_t taps);

    struct Jumps {
        Tensor has_parent;           ///< [tokens], as floats
        std::vector<Tensor> places;  ///< the tokens 1, 2, 4, ... places back, or else the root
    };
    const Jumps& jumps();

    struct Levels {
        std::vector<std::int64_t> sizes;  ///< of each depth
        Tensor order, ranks;              ///< the tokens by depth, and each one's place in that
        std::vector<Tensor> parents;      ///< by depth: the parents' places in the level before
    };
    const Levels& levels();

  private:
    std::span<const std::int64_t> previous();
    std::vector<std::int64_t> depths();

    Tensor previous_, on_host_;
    std::map<bool, Paths> paths_;
    std::map<std::int64_t, Tensor> ancestors_;
    Jumps jumps_;
    Levels levels_;
};

}  // namespace tomnn::nn
