// A new mixer, in a stack where the manifest can set it beside attention, gru, scan and delta.

#include <tomnn/nn/mixer_stack.hpp>

namespace {

using namespace tomnn;

// Each channel keeps a running average of the tokens so far, and each token says how much to
// forget.
struct GatedScan : nn::Mixer {
    using nn::Mixer::Mixer;
    nn::Linear& in = add<nn::Linear>("in", shape.width, 3 * shape.width);
    nn::Linear& out = add<nn::Linear>("out", shape.width, shape.width);

    nn::States forward(const nn::States& x, const nn::Pass& pass) override {  // [tokens, width]
        const auto [keep, value, gate] = nn::chunks<3>(in(x));
        const nn::Tensor decay = keep.sigmoid();
        return out(pass.scan(decay, (1 - decay) * value) * gate.sigmoid());
    }
};

const nn::Mixers own{{"gated_scan", nn::make_mixer<GatedScan>}};

struct Hybrid : nn::MixerStack {
    static Options options() { return options_with({"gated_scan", "attention"}, own); }
    explicit Hybrid(const ModelSetup& setup) : MixerStack(setup, own) {}
};

}  // namespace

TOMNN_MODEL(Hybrid, "my_model", "A gated running average, then attention")
