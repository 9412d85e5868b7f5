#pragma once

// Operations on single tokens that follow one another, such as a norm and a feed-forward.

#include <cstdint>
#include <vector>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

struct Link {
    enum Kind : std::uint8_t { product, rms_norm, swiglu, gelu };
    Kind kind;
    Tensor weight = {}, bias = {};
};
using Links = std::vector<Link>;

/// x through the links, plus `residual` if that is defined. Where the weights fit in the cache, a
/// few tokens at a time go through all the links, and back, on one thread.
Tensor through(const Tensor& x, const Links& links, const Tensor& residual = {});

}  // namespace tomnn::nn
