#pragma once

// The options of a MixerStack, beyond its shape and its lists, and how they must fit together.

#include "tomnn/options.hpp"

namespace tomnn::nn {

Options mixer_options();
Options loop_and_expert_options();

/// How many there are. It rejects too few for the lists, or for the prelude and the coda.
std::int64_t checked_layers(const Settings& settings);
/// Of options that were changed, and that the chosen layers and positions have no use for. What a
/// plugin's own layer uses is not known here.
void remark_on_idle_options(const Settings& settings, bool has_own);

}  // namespace tomnn::nn
