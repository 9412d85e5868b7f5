#include "nn/stack/mixer_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tomnn/nn/mixer_stack.hpp"
#include "tomnn/remarks.hpp"

namespace tomnn::nn {
namespace {

bool lists(const Settings& settings, const char* option, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) {
        return std::ranges::count(settings.texts(option), name) > 0;
    });
}

}  // namespace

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
    needs(
        {"convolution"},
        settings.integer("convolution") == 0 || has({"attention", "gru", "lstm", "scan", "delta"}),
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

}  // namespace tomnn::nn
