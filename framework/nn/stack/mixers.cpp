#include "tomnn/nn/mixers.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "nn/delta_forms.hpp"
#include "nn/stack/pass.hpp"

namespace tomnn::nn {
namespace {

Heads heads_of(const Settings& settings) {
    const std::int64_t count = settings.integer("heads");
    const std::int64_t width = head_width(settings);
    const std::int64_t kv_count =
        settings.entries().contains("kv_heads") ? settings.integer("kv_heads") : 0;
    if (kv_count > 0 && count % kv_count != 0) {
        settings.reject(
            "kv_heads",
            fmt::format("does not divide model.heads = {0}; try 1, {0} or a divisor between",
                        count));
    }
    return {count, kv_count > 0 ? kv_count : count, width};
}

}  // namespace

Options rotary_options(const Options& more) {
    Options options{
        Option::integer("kv_heads", 0,
                        "Key and value heads, for grouped-query attention; 0 for one per head.")
            .range(0, 1024),
        Option::number("rotary_base", 10000, "Base of the rotary frequencies.").range(1, 1e12)};
    options.insert(options.end(), more.begin(), more.end());
    return options;
}

Attention::Attention(const ModelSetup& setup, bool with_bias, std::int64_t window,
                     std::int64_t biased_distances)
    : Mixer(setup),
      heads(heads_of(settings)),
      qkv(add<Linear>("qkv", shape.width, (heads.count + 2 * heads.kv_count) * heads.width,
                      with_bias)),
      output(add<Linear>("output", shape.width, shape.width, with_bias)),
      window(window) {
    if (biased_distances > 0)
        distance_bias =
            register_parameter("distance_bias", at::zeros({heads.count * biased_distances}));
}

States Attention::forward(const States& x, const Pass& pass) {
    const Tensor bias = distance_bias.defined() ? distance_bias.view({heads.count, -1}) : Tensor();
    return output(pass.attend(qkv(x), heads, {window, bias}));
}

Gru::Gru(const ModelSetup& setup)
    : Mixer(setup),
      gates(add<Linear>("gates", shape.width, 3 * shape.width, true)),
      recurrent(add<Linear>("recurrent", shape.width, 3 * shape.width, true)),
      output(add<Linear>("output", shape.width, shape.width)) {}

States Gru::forward(const States& x, const Pass& pass) {
    return output(static_cast<const StackPass&>(pass).recurrence(
        gates(x),
        [&](const Tensor& given, const Batch& batch) {
            return gru(given, recurrent.weight, recurrent.bias, batch);
        },
        [&] { return reference::gru_steps(recurrent.weight, recurrent.bias); }));
}

// The forget gates start open.
Lstm::Lstm(const ModelSetup& setup)
    : Mixer(setup),
      gates(add<Linear>("gates", shape.width, 4 * shape.width, true)),
      recurrent(add<Linear>("recurrent", shape.width, 4 * shape.width)),
      output(add<Linear>("output", shape.width, shape.width)) {
    gates.bias.detach().narrow(0, shape.width, shape.width).fill_(1);
}

States Lstm::forward(const States& x, const Pass& pass) {
    return output(static_cast<const StackPass&>(pass).recurrence(
        gates(x),
        [&](const Tensor& given, const Batch& batch) {
            return lstm(given, recurrent.weight, batch);
        },
        [&] { return reference::lstm_steps(recurrent.weight); }));
}

// As in Mamba, a channel's rates start at 1, 2, ... and the steps from 0.001 to 0.1.
SelectiveScan::SelectiveScan(const ModelSetup& setup, std::int64_t state_size)
    : Mixer(setup),
      input(add<Linear>("input", shape.width, 3 * shape.width + 2 * state_size, true)),
      output(add<Linear>("output", shape.width, shape.width)),
      log_rates(register_parameter(
          "log_rates",
          at::arange(1, state_size + 1, at::kFloat).log().repeat_interleave(shape.width))),
      skip(register_parameter("skip", at::ones({shape.width}))) {
    input.bias.detach()
        .narrow(0, 2 * shape.width, shape.width)
        .copy_(at::logspace(-3, -1, shape.width).expm1().log());
}

States SelectiveScan::forward(const States& x, const Pass& pass) {
    return output(static_cast<const StackPass&>(pass).recurrence(
        input(x),
        [&](const Tensor& given, const Batch& batch) {
            return selective_scan(given, log_rates, skip, batch);
        },
        [&] { return reference::selective_scan_steps(log_rates, skip); }));
}

// The heads start with memories of about 20 to 1,000 tokens.
GatedDelta::GatedDelta(const ModelSetup& setup, bool negative_eigenvalues)
    : Mixer(setup),
      strongest(negative_eigenvalues ? 2 : 1),
      input(add<Linear>("input", shape.width, shape.heads * (4 * head_width(settings) + 2), true)),
      output(add<Linear>("output", shape.width, shape.width)) {
    input.bias.detach()
        .narrow(0, 4 * shape.width + shape.heads, shape.heads)
        .copy_(at::linspace(7, 3, shape.heads));
}

States GatedDelta::forward(const States& x, const Pass& pass) {
    return output(static_cast<const StackPass&>(pass).recurrence(
        input(x),
        [&](const Tensor& given, const Batch& batch) {
            return delta_rule(given, shape.heads, strongest, batch);
        },
        [&] {
            return reference::delta_steps(
                delta_rule_form(shape.heads, shape.width / shape.heads, strongest));
        }));
}

}  // namespace tomnn::nn
