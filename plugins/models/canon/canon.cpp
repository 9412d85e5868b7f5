// LLaMA with a "Canon layer" (Allen-Zhu 2025) before each attention: every token also takes in a
// learned per-channel sum of itself and the few tokens before it.

#include "../llama/decoder.hpp"

namespace {

using namespace tomnn;

llama::Config config_of(const ModelSetup& setup) {
    return {setup, setup.settings.integer("reach") + 1};
}

class Canon : public llama::Decoder {
  public:
    static Options options() {
        Options options = llama::Config::options();
        options.push_back(
            Option::integer("reach", 4, "Earlier tokens that the convolution reads.").range(1, 64));
        return options;
    }
    static ModelCost cost(const ModelSetup& setup) { return config_of(setup).cost(); }
    explicit Canon(const ModelSetup& setup) : Decoder(config_of(setup), setup.seed) {}
};

}  // namespace

TOMNN_MODEL(Canon, "canon", "LLaMA with a short causal convolution before each attention")
