#pragma once

#include <map>
#include <string>
#include <vector>

#include "tomnn/nn/mixers.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

/// By the names that manifests use.
using Mixers = std::map<std::string, std::function<std::shared_ptr<Mixer>(const ModelSetup&)>>;

template <class Layer>
std::shared_ptr<Mixer> make_mixer(const ModelSetup& setup) {
    return std::make_shared<Layer>(setup);
}

/// A stack whose options list its mixers: attention, gru, scan, delta, and a plugin's `own`. A
/// block is a mixer behind a short convolution, then a GELU feed-forward, each after an RMSNorm.
class MixerStack : public Stack {
  public:
    /// `mixers` is the default list. `more` are further options, which a mixer reads from
    /// `settings`.
    static Options options_with(const std::vector<std::string>& mixers, const Mixers& own = {},
                                const Options& more = {});
    static std::vector<std::string> test_time_options() { return {"loops"}; }

    explicit MixerStack(const ModelSetup& setup, const Mixers& own = {});
};

}  // namespace tomnn::nn
