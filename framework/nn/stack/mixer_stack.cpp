#include "tomnn/nn/mixer_stack.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tomnn/remarks.hpp"

namespace tomnn::nn {
namespace {

struct MixerBlock : Block {
    MixerBlock(const ModelSetup& setup, std::int64_t layer, std::shared_ptr<Mixer> made)
        : Block(setup, layer), mixer(*register_module("mixer", std::move(made))) {}

    RmsNorm& mixer_norm = add<RmsNorm>("mixer_norm", shape.width);
    Tensor convolution = add_convolution(settings.integer("convolution"));
    Mixer& mixer;
    RmsNorm& feed_forward_norm = add<RmsNorm>("feed_forward_norm", shape.width);
    Linear& up = add<Linear>("up", shape.width, shape.feed_forward);
    Linear& down = add<Linear>("down", shape.feed_forward, shape.width);

    States forward(States x, const Pass& pass) override {
        x = x + pass.dropout(mixer(pass.convolve(mixer_norm(x), convolution), pass));
        return x + pass.dropout(down(gelu(up(feed_forward_norm(x)))));
    }
};

Mixers with_built_in(Mixers mixers) {
    mixers.emplace("attention", make_mixer<Attention>);
    mixers.emplace("gru", make_mixer<Gru>);
    mixers.emplace("scan", [](const ModelSetup& setup) {
        return std::make_shared<SelectiveScan>(setup, setup.settings.integer("state_size"));
    });
    mixers.emplace("delta", [](const ModelSetup& setup) {
        return std::make_shared<GatedDelta>(setup, setup.settings.flag("negative_eigenvalues"));
    });
    return mixers;
}

/// Of options that were changed, and that the chosen mixers and positions have no use for.
void remark_on_idle_options(const Settings& settings, bool attends, bool has_own) {
    const Settings defaults("", MixerStack::options_with({}));
    const auto needs = [&](const char* name, bool met, const char* what) {
        if (met || settings.entries().at(name).value == defaults.entries().at(name).value) return;
        remark(settings, name, fmt::format("has no effect without {}", what));
    };
    const auto has = [&](const char* mixer) {
        return has_own || std::ranges::count(settings.texts("mixers"), mixer) > 0;
    };
    const std::string& scheme = settings.text("position_scheme");
    needs("heads", attends || has("delta"), "attention or delta among the mixers");
    needs("kv_heads", attends, "attention among the mixers");
    needs("position_scheme", attends || scheme != "alibi", "attention among the mixers");
    needs("rotary_base", attends && scheme == "rotary",
          "attention and position_scheme = \"rotary\"");
    needs("positions", scheme == "learned", "position_scheme = \"learned\"");
    needs("state_size", has("scan"), "scan among the mixers");
    needs("negative_eigenvalues", has("delta"), "delta among the mixers");
}

Design design_from(const Settings& settings, const Mixers& own) {
    const std::vector<std::string>& names = settings.texts("mixers");
    if (names.empty())
        settings.reject("mixers", "names no mixer; list at least one, such as \"attention\"");
    const std::int64_t layers = settings.integer("layers");
    if (layers > 0 && layers < std::ssize(names)) {
        settings.reject(
            "layers",
            fmt::format("has no room for the {0} mixers of model.mixers; use {0} or more, or 0",
                        names.size()));
    }
    // What a plugin's own mixer uses is not known here.
    const bool has_own =
        std::ranges::any_of(names, [&](const std::string& name) { return own.contains(name); });
    const bool attends = has_own || std::ranges::count(names, "attention") > 0;
    remark_on_idle_options(settings, attends, has_own);

    Design design =
        Design([names, mixers = with_built_in(own)](const ModelSetup& setup, std::int64_t layer) {
            return std::make_shared<MixerBlock>(setup, layer,
                                                mixers.at(names[layer % std::ssize(names)])(setup));
        })
            .layers(layers > 0 ? layers : std::ssize(names))
            .loops(settings.integer("loops"))
            .dropout(settings.number("dropout"));
    const std::string& scheme = settings.text("position_scheme");
    if (scheme == "learned") return design.learned_positions(settings.integer("positions"));
    if (scheme == "none" || !attends) return design;
    return scheme == "alibi" ? design.alibi() : design.rotary(settings.number("rotary_base"));
}

}  // namespace

Options MixerStack::options_with(const std::vector<std::string>& mixers, const Mixers& own,
                                 const Options& more) {
    std::vector<std::string> names;
    for (const auto& [name, make] : with_built_in(own)) names.push_back(name);
    Options options = shape_options(rotary_options(
        {Option::texts("mixers", mixers,
                       "The mixer of each layer. A short list is repeated to fill the layers.")
             .one_of(names),
         Option::text("position_scheme", "rotary",
                      "rotary and alibi act inside attention; learned is added to the embedding.")
             .one_of({"none", "rotary", "learned", "alibi"}),
         Option::integer("positions", 0, "Least number of learned positions.").range(0, 1 << 20),
         Option::integer(
             "convolution", 4,
             "How many earlier tokens the convolution before each mixer reads; 0 for none.")
             .range(0, 64),
         Option::integer("loops", 1, "How often the layers run, with the same weights.")
             .range(1, 1024),
         Option::number("dropout", 0,
                        "The dropout rate on the embedding, and on what each layer adds.")
             .range(0, 0.99),
         Option::integer("state_size", 8, "The size of the state of each channel in a scan mixer.")
             .range(1, 256),
         Option::flag("negative_eigenvalues", false,
                      "Lets delta reflect its memory, not only erase it.")}));
    *std::ranges::find(options, "layers", &Option::name) =
        Option::integer("layers", 0, "Number of layers; 0 for as many as there are mixers.")
            .range(0, 1024);
    std::ranges::find(options, "mixers", &Option::name)->names_parts = true;
    options.insert(options.end(), more.begin(), more.end());
    return options;
}

MixerStack::MixerStack(const ModelSetup& setup, const Mixers& own)
    : Stack(setup, design_from(setup.settings, own)) {}

}  // namespace tomnn::nn
