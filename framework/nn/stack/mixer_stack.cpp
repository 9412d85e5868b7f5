#include "tomnn/nn/mixer_stack.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tomnn/nn/experts.hpp"
#include "tomnn/remarks.hpp"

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

bool lists(const Settings& settings, const char* option, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) {
        return std::ranges::count(settings.texts(option), name) > 0;
    });
}

/// Of options that were changed, and that the chosen layers and positions have no use for. What a
/// plugin's own layer uses is not known here.
void remark_on_idle_options(const Settings& settings, bool has_own) {
    const Settings defaults("", MixerStack::options_with({}));
    const auto needs = [&](std::initializer_list<const char*> names, bool met, const char* what) {
        for (const char* name : names) {
            if (!met && settings.entries().at(name).value != defaults.entries().at(name).value)
                remark(settings, name, fmt::format("has no effect without {}", what));
        }
    };
    const auto has = [&](std::initializer_list<const char*> mixers) {
        return has_own || lists(settings, "mixers", mixers);
    };
    const bool attends = has({"attention"});
    const std::string& scheme = settings.text("position_scheme");
    needs({"heads"}, has({"attention", "delta", "deltanet"}),
          "attention, delta or deltanet among the mixers");
    needs({"kv_heads", "window", "biased_distances"}, attends, "attention among the mixers");
    needs({"position_scheme"}, attends || scheme != "alibi", "attention among the mixers");
    needs({"rotary_base"}, attends && scheme == "rotary",
          "attention and position_scheme = \"rotary\"");
    needs({"positions"}, scheme == "learned", "position_scheme = \"learned\"");
    needs({"convolution"},
          settings.integer("convolution") == 0 || has({"attention", "gru", "scan", "delta"}),
          "a mixer other than mamba and deltanet, which have their own");
    needs({"state_size"}, has({"scan"}),
          has({"mamba"}) ? "scan among the mixers; mamba takes mamba_state_size"
                         : "scan among the mixers");
    needs({"mamba_state_size", "mamba_expansion"}, has({"mamba"}), "mamba among the mixers");
    needs({"negative_eigenvalues"}, has({"delta", "deltanet"}),
          "delta or deltanet among the mixers");
    needs({"householders", "forget_gate"}, has({"deltanet"}), "deltanet among the mixers");
    needs({"experts", "active_experts", "balance_loss"},
          has_own || lists(settings, "feed_forwards", {"experts"}),
          "experts among the feed_forwards");
    needs({"fewest_loops"}, settings.integer("fewest_loops") < settings.integer("loops"),
          "more loops than that");
}

std::int64_t checked_layers(const Settings& settings) {
    const std::int64_t given = settings.integer("layers");
    const std::int64_t layers = given > 0 ? given : std::ssize(settings.texts("mixers"));
    for (const auto& [list, one] :
         {std::pair{"mixers", "mixer; list at least one, such as \"attention\""},
          {"feed_forwards", "feed-forward; list at least one, such as \"gelu\" or \"none\""}}) {
        const std::int64_t count = std::ssize(settings.texts(list));
        if (count == 0) settings.reject(list, fmt::format("names no {}", one));
        if (layers < count) {
            settings.reject(
                "layers",
                fmt::format("has no room for the {0} {1} of model.{1}; use {0} or more{2}", count,
                            list, given > 0 ? ", or 0" : ""));
        }
    }
    if (const std::int64_t once = settings.integer("prelude") + settings.integer("coda");
        once >= layers) {
        settings.reject(
            "layers",
            fmt::format("leaves none to loop between model.prelude and model.coda; use {} or more",
                        once + 1));
    }
    return layers;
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
    if (scheme == "none" || !(has_own || lists(settings, "mixers", {"attention"}))) return design;
    return scheme == "alibi" ? design.alibi() : design.rotary(settings.number("rotary_base"));
}

Options mixer_options() {
    return {
        Option::text("position_scheme", "rotary",
                     "rotary and alibi act inside attention; learned is added to the embedding.")
            .one_of({"none", "rotary", "learned", "alibi"}),
        Option::integer("positions", 0, "Least number of learned positions.").range(0, 1 << 20),
        Option::integer("window", 0,
                        "How many tokens attention sees, with the token itself; 0 for all.")
            .range(0, 1 << 20),
        Option::integer("biased_distances", 0,
                        "For how many distances each head of attention learns a bias. The last "
                        "holds for any beyond.")
            .range(0, 1 << 20),
        Option::integer("convolution", 4,
                        "How many earlier tokens the convolution before each mixer reads; 0 for "
                        "none. mamba and deltanet have their own instead.")
            .range(0, 64),
        Option::integer("state_size", 8, "The size of the state of each channel in a scan mixer.")
            .range(1, 256),
        Option::integer("mamba_state_size", 16, "The size of the state of each channel in mamba.")
            .range(1, 256),
        Option::integer("mamba_expansion", 2, "How many channels mamba has for each of the width.")
            .range(1, 64),
        Option::flag("negative_eigenvalues", false,
                     "Lets delta and deltanet reflect their memory, not only erase it."),
        Option::integer("householders", 1,
                        "The steps of the delta rule that deltanet takes for each token.")
            .range(1, 64),
        Option::flag("forget_gate", true, "Lets the memory of deltanet decay.")};
}

Options loop_and_expert_options() {
    return {
        Option::integer("loops", 1, "How often the layers run, with the same weights.")
            .range(1, 1024),
        Option::integer("fewest_loops", 0,
                        "Each step of training draws its loops, from this many up; 0 for no draw.")
            .range(0, 1024),
        Option::integer("prelude", 0,
                        "How many of the first layers run only once, before the loops.")
            .range(0, 1024),
        Option::integer("coda", 0, "How many of the last layers run only once, after the loops.")
            .range(0, 1024),
        Option::flag("input_injection", false,
                     "Add what entered the loops again before each later iteration."),
        Option::integer("experts", 8, "The experts of a layer, each of the size feed_forward.")
            .range(2, 1024),
        Option::integer("active_experts", 2, "How many experts a token goes to.").range(1, 1024),
        Option::number("balance_loss", 0.01,
                       "The weight of each layer's loss for using its experts unequally.")
            .range(0, 1e6),
        Option::number("dropout", 0,
                       "The dropout rate on the embedding, and on what each layer adds.")
            .range(0, 0.99)};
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
