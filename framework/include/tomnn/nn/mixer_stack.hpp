#pragma once

#include <map>
#include <string>
#include <vector>

#include "tomnn/nn/mixers.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

/// By the names that manifests use.
using Mixers = std::map<std::string, std::function<std::shared_ptr<Mixer>(const ModelSetup&)>>;
using FeedForwards =
    std::map<std::string, std::function<std::shared_ptr<FeedForward>(const ModelSetup&)>>;

template <class Layer>
std::shared_ptr<Mixer> make_mixer(const ModelSetup& setup) {
    return std::make_shared<Layer>(setup);
}

template <class Layer>
std::shared_ptr<FeedForward> make_feed_forward(const ModelSetup& setup) {
    return std::make_shared<Layer>(setup);
}

/// A stack whose options list its mixers and its feed-forwards, among the built-in ones and a
/// plugin's own. A block is a mixer behind a short convolution, then a feed-forward, each after an
/// RMSNorm.
class MixerStack : public Stack {
  public:
    /// `mixers` is the default list. `more` are further options, which a mixer reads from
    /// `settings`. If one has the name of a built-in option, "stack_" is put before the latter.
    static Options options_with(const std::vector<std::string>& mixers, const Mixers& own = {},
                                const Options& more = {},
                                const FeedForwards& own_feed_forwards = {});
    static std::vector<std::string> test_time_options() { return {"loops", "window"}; }

    explicit MixerStack(const ModelSetup& setup, const Mixers& own = {},
                        const FeedForwards& own_feed_forwards = {});
};

}  // namespace tomnn::nn
