#pragma once

// The options that models share, so that a manifest swaps one for another with one word.

#include <torch/nn/module.h>

#include <cstdint>
#include <string>

#include "tomnn/plugin.hpp"

namespace tomnn::nn {

/// width, layers, heads, feed_forward, tied_head and initialization, followed by `more`.
Options shape_options(const Options& more = {});

struct Shape {
    /// From a setup whose options include shape_options().
    explicit Shape(const ModelSetup& setup);

    std::int64_t vocabulary, width, layers, heads, feed_forward;
    bool tied_head;
    std::string initialization;
};

/// width / heads. Rejects a number of heads that leaves no whole multiple of `multiple`.
std::int64_t head_width(const Settings& settings, std::int64_t multiple = 1);

/// Draws every matrix of `model` by the scheme `initialization`, from a stream of its own name.
/// One whose name ends in "embedding" is drawn as an embedding. For "local" these are the weights
/// of "kaiming_uniform", which nn::Stack then adjusts. A parameter of more dimensions, such as a
/// convolution's, is a matrix with the first as its rows. Vectors are left as they are.
void initialize(torch::nn::Module& model, const std::string& initialization, std::uint64_t seed);

/// Numbers from `low` up to `high`, each as likely.
at::Tensor draw_uniform(at::IntArrayRef shape, double low, double high, Random& random);

}  // namespace tomnn::nn
