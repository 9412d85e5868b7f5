// LLaMA with a "Canon layer" (Allen-Zhu 2025) before each attention: every token also takes in a
// learned per-channel sum of itself and the few tokens before it.

#include "tomnn/nn/mixers.hpp"
#include "tomnn/nn/stack.hpp"

namespace {

using namespace tomnn;

struct Block : nn::Block {
    using nn::Block::Block;
    nn::RmsNorm& attention_norm = add<nn::RmsNorm>("attention_norm", shape.width);
    nn::Tensor convolution = add_convolution(settings.integer("reach"));
    nn::Attention& attention = add<nn::Attention>("attention", setup);
    nn::RmsNorm& feed_forward_norm = add<nn::RmsNorm>("feed_forward_norm", shape.width);
    nn::SwiGlu& feed_forward = add<nn::SwiGlu>("feed_forward", shape.width, shape.feed_forward);

    nn::States forward(nn::States x, const nn::Pass& pass) override {  // [tokens, width]
        x = x + attention(pass.convolve(attention_norm(x), convolution), pass);
        return x + feed_forward(feed_forward_norm(x));
    }
};

struct Canon : nn::Stack {
    static Options options() {
        return nn::shape_options(nn::rotary_options(
            {Option::integer("reach", 4, "Earlier tokens that the convolution reads.")
                 .range(1, 64)}));
    }
    explicit Canon(const ModelSetup& setup)
        : Stack(setup, nn::Design::of<Block>().rotary(setup.settings.number("rotary_base"))) {}
};

}  // namespace

TOMNN_MODEL(Canon, "canon", "LLaMA with a short causal convolution before each attention")
