#include "tomnn/nn/mixer_stack.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nn/stack/mixer_options.hpp"
#include "tomnn/nn/experts.hpp"

namespace tomnn::nn {
namespace {

struct GatedFeedForward : FeedForward {
    using FeedForward::FeedForward;
    SwiGlu& swiglu = add<SwiGlu>("swiglu", shape.width, shape.feed_forward);

    States forward(const States& x, const Pass& /*pass*/) override { return swiglu(x); }
};

class MixerBlock : public Block {
  public:
    MixerBlock(const ModelSetup& setup, std::int64_t layer, std::shared_ptr<Mixer> mixer,
               const std::string& feed_forward, const FeedForwards& others)
        : Block(setup, layer),
          mixer_norm_(add<RmsNorm>("mixer_norm", shape.width)),
          convolution_(
              add_convolution(mixer->has_convolution() ? 0 : settings.integer("convolution"))),
          mixer_(*register_module("mixer", std::move(mixer))) {
        if (feed_forward == "none") return;
        const RmsNorm& norm = add<RmsNorm>("feed_forward_norm", shape.width);
        if (feed_forward == "gelu") {  // whose weights are the block's own, in stored runs too
            const Linear& up = add<Linear>("up", shape.width, shape.feed_forward);
            const Linear& down = add<Linear>("down", shape.feed_forward, shape.width);
            feed_forward_ = [&](const States& x, const Pass& /*pass*/) {
                return down(gelu(up(norm(x))));
            };
            return;
        }
        FeedForward& part = *register_module("feed_forward", others.at(feed_forward)(setup));
        feed_forward_ = [&](const States& x, const Pass& pass) { return part(norm(x), pass); };
    }

    States forward(States x, const Pass& pass) override {
        x = x + pass.dropout(mixer_(pass.convolve(mixer_norm_(x), convolution_), pass));
        return feed_forward_ ? x + pass.dropout(feed_forward_(x, pass)) : x;
    }

  private:
    RmsNorm& mixer_norm_;
    Tensor convolution_;
    Mixer& mixer_;
    std::function<States(const States&, const Pass&)> feed_forward_;
};

/// Starts the name of a built-in option whose own name a plugin has taken.
const std::string displaced = "stack_";

/// With each built-in option under its own name.
Settings built_in_settings(const Settings& given) {
    Settings settings = given;
    for (const Option& option : MixerStack::options_with({})) {
        const auto moved = given.entries().find(displaced + option.name);
        if (moved != given.entries().end())
            settings.set(option.name, moved->second.value, moved->second.origin);
    }
    return settings;
}

Mixers with_built_in(Mixers mixers, const Settings& settings) {
    mixers.emplace("attention", [=](const ModelSetup& setup) {
        return std::make_shared<Attention>(setup, false, settings.integer("window"),
                                           settings.integer("biased_distances"));
    });
    mixers.emplace("gru", make_mixer<Gru>);
    mixers.emplace("lstm", make_mixer<Lstm>);
    mixers.emplace("scan", [=](const ModelSetup& setup) {
        return std::make_shared<SelectiveScan>(setup, settings.integer("state_size"));
    });
    mixers.emplace("delta", [=](const ModelSetup& setup) {
        return std::make_shared<GatedDelta>(setup, settings.flag("negative_eigenvalues"));
    });
    mixers.emplace("mamba", [=](const ModelSetup& setup) {
        return std::make_shared<Mamba>(setup, settings.integer("mamba_state_size"),
                                       settings.integer("mamba_expansion"));
    });
    mixers.emplace("deltanet", [=](const ModelSetup& setup) {
        return std::make_shared<DeltaNet>(setup, settings.integer("householders"),
                                          settings.flag("negative_eigenvalues"),
                                          settings.flag("forget_gate"));
    });
    return mixers;
}

FeedForwards with_built_in(FeedForwards feed_forwards, const Settings& settings) {
    feed_forwards.emplace("swiglu", make_feed_forward<GatedFeedForward>);
    feed_forwards.emplace("experts", [=](const ModelSetup& setup) {
        const std::int64_t count = settings.integer("experts");
        if (settings.integer("active_experts") > count)
            settings.reject(
                "active_experts",
                fmt::format("is more than model.experts = {}; use at most that", count));
        return std::make_shared<Experts>(setup, count, settings.integer("active_experts"),
                                         settings.number("balance_loss"));
    });
    return feed_forwards;
}

Design design_from(const Settings& settings, const Mixers& own,
                   const FeedForwards& own_feed_forwards) {
    const std::int64_t layers = checked_layers(settings);
    const auto uses = [&](const char* list, const auto& parts) {
        return std::ranges::any_of(settings.texts(list),
                                   [&](const std::string& name) { return parts.contains(name); });
    };
    const bool has_own = uses("mixers", own);
    remark_on_idle_options(settings, has_own || uses("feed_forwards", own_feed_forwards));

    const auto make_block = [settings, mixers = with_built_in(own, settings),
                             feed_forwards = with_built_in(own_feed_forwards, settings)](
                                const ModelSetup& setup, std::int64_t layer) {
        const auto of_layer = [&](const char* list) {
            const std::vector<std::string>& names = settings.texts(list);
            return names[layer % std::ssize(names)];
        };
        return std::make_shared<MixerBlock>(setup, layer, mixers.at(of_layer("mixers"))(setup),
                                            of_layer("feed_forwards"), feed_forwards);
    };
    Design design = Design(make_block)
                        .layers(layers)
                        .loops(settings.integer("loops"))
                        .fewest_loops(settings.integer("fewest_loops"))
                        .prelude(settings.integer("prelude"))
                        .coda(settings.integer("coda"))
                        .input_injection(settings.flag("input_injection"))
                        .dropout(settings.number("dropout"));
    const std::string& scheme = settings.text("position_scheme");
    if (scheme == "learned") return design.learned_positions(settings.integer("positions"));
    if (scheme == "none" ||
        !(has_own || std::ranges::count(settings.texts("mixers"), "attention") > 0))
        return design;
    return scheme == "alibi" ? design.alibi() : design.rotary(settings.number("rotary_base"));
}

}  // namespace

Options MixerStack::options_with(const std::vector<std::string>& mixers, const Mixers& own,
                                 const Options& more, const FeedForwards& own_feed_forwards) {
    std::vector<std::string> names, feed_forwards{"gelu", "none"};
    for (const auto& [name, make] : with_built_in(own, {})) names.push_back(name);
    for (const auto& [name, make] : with_built_in(own_feed_forwards, {}))
        feed_forwards.push_back(name);
    Options options = shape_options(rotary_options(
        {Option::texts("mixers", mixers,
                       "The mixer of each layer. A short list is repeated to fill the layers.")
             .one_of(names),
         Option::texts("feed_forwards", {"gelu"},
                       "The feed-forward of each layer, repeated likewise.")
             .one_of(feed_forwards)}));
    *std::ranges::find(options, "layers", &Option::name) =
        Option::integer("layers", 0, "Number of layers; 0 for as many as there are mixers.")
            .range(0, 1024);
    std::ranges::find(options, "mixers", &Option::name)->names_parts = true;
    for (const Options& further : {mixer_options(), loop_and_expert_options()})
        options.insert(options.end(), further.begin(), further.end());
    for (Option& option : options) {
        if (std::ranges::count(more, option.name, &Option::name) > 0)
            option.name.insert(0, displaced);
    }
    options.insert(options.end(), more.begin(), more.end());
    return options;
}

MixerStack::MixerStack(const ModelSetup& setup, const Mixers& own,
                       const FeedForwards& own_feed_forwards)
    : Stack(setup, design_from(built_in_settings(setup.settings), own, own_feed_forwards)) {}

}  // namespace tomnn::nn
