#pragma once

// What a Stack is made of.

#include <cstdint>
#include <memory>
#include <string>

#include "tomnn/nn/layers.hpp"
#include "tomnn/nn/pass.hpp"
#include "tomnn/nn/shape.hpp"

namespace tomnn::nn {

/// A module that knows the model's options, so that each of its members is one line:
///
///     nn::Linear& up = add<nn::Linear>("up", shape.width, shape.feed_forward);
///
/// The stack draws every matrix, as nn::initialize does, and then calls draw_weights(). Vectors
/// keep the values they are given.
class Part : public torch::nn::Module {
  public:
    explicit Part(const ModelSetup& given)
        : settings(given.settings),
          setup{settings, given.vocabulary_size, given.positions, given.seed},
          shape(given) {}

    /// Starts any of its weights in a way of its own. No gradient is recorded meanwhile, and
    /// `random` follows from the run's seed and the part's name.
    virtual void draw_weights(Random /*random*/) {}

  protected:
    template <class Layer, class... Arguments>
    Layer& add(const std::string& name, Arguments&&... arguments) {
        return *register_module(name,
                                std::make_shared<Layer>(std::forward<Arguments>(arguments)...));
    }
    /// The weight of Pass::convolve, for a token and `reach` before it; undefined for 0.
    Tensor add_convolution(std::int64_t reach);

    const Settings settings;
    const ModelSetup setup;
    const Shape shape;
};

/// Carries information between tokens, from [tokens, width] to [tokens, width].
class Mixer : public Part {
  public:
    using Part::Part;
    virtual States forward(const States& x, const Pass& pass) = 0;
    States operator()(const States& x, const Pass& pass) { return forward(x, pass); }
    /// If so, a MixerStack puts no convolution before it.
    virtual bool has_convolution() const { return false; }
};

/// Works on each token alone, from [tokens, width] to [tokens, width].
class FeedForward : public Part {
  public:
    using Part::Part;
    virtual States forward(const States& x, const Pass& pass) = 0;
    States operator()(const States& x, const Pass& pass) { return forward(x, pass); }
};

/// One layer of a stack, with its residual connections.
class Block : public Part {
  public:
    Block(const ModelSetup& setup, std::int64_t layer) : Part(setup), layer(layer) {}
    virtual States forward(States x, const Pass& pass) = 0;

  protected:
    const std::int64_t layer;  ///< from 0
};

struct LayerNorm : torch::nn::Module {
    static constexpr double epsilon = 1e-5;
    explicit LayerNorm(std::int64_t width);
    States operator()(const States& x) const;

    Tensor weight, bias;
};

}  // namespace tomnn::nn
