// Mamba and DeltaNet. Their own weights start as in their authors' code.

#include <ATen/ATen.h>

#include <cmath>

#include "nn/delta_forms.hpp"
#include "nn/stack/pass.hpp"
#include "tomnn/nn/mixers.hpp"

namespace tomnn::nn {
namespace {

constexpr std::int64_t published_taps = 4;

Tensor convolved_with_silu(const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const Pass& pass) {
    const reference::Steps steps = reference::silu_convolution_steps(weight, bias);
    return pass.recur(x, steps.state_shape, steps.cell,
                      [&](const Tensor& given, const Batch& batch) {
                          return silu_convolution(given, weight, bias, batch);
                      });
}

/// As PyTorch draws the weights of a layer with so many inputs.
void draw_for_fan_in(const Tensor& weight, std::int64_t fan_in, Random& random) {
    const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
    weight.copy_(draw_uniform(weight.sizes(), -bound, bound, random));
}

/// The softplus of each is from 0.001 to 0.1, evenly in the logarithm.
void draw_step_biases(const Tensor& bias, Random& random) {
    bias.copy_(
        draw_uniform(bias.sizes(), std::log(1e-3), std::log(0.1), random).exp().expm1().log());
}

}  // namespace

Mamba::Mamba(const ModelSetup& setup, std::int64_t state_size, std::int64_t expansion)
    : Mixer(setup),
      input(add<Linear>("input", shape.width, expansion * shape.width)),
      gate(add<Linear>("gate", shape.width, expansion * shape.width)),
      step(add<Linear>("step", (shape.width + 15) / 16, expansion * shape.width, true)),
      selection(
          add<Linear>("selection", expansion * shape.width, step.weight.size(1) + 2 * state_size)),
      output(add<Linear>("output", expansion * shape.width, shape.width)),
      convolution(
          register_parameter("convolution", at::empty({published_taps, expansion * shape.width}))),
      convolution_bias(
          register_parameter("convolution_bias", at::zeros({expansion * shape.width}))),
      log_rates(register_parameter("log_rates", at::arange(1, state_size + 1, at::kFloat)
                                                    .log()
                                                    .repeat_interleave(expansion * shape.width))),
      skip(register_parameter("skip", at::ones({expansion * shape.width}))) {}

void Mamba::draw_weights(Random random) {
    draw_for_fan_in(convolution, published_taps, random);
    draw_for_fan_in(convolution_bias, published_taps, random);
    draw_for_fan_in(step.weight, step.weight.size(1), random);
    draw_step_biases(step.bias, random);
}

States Mamba::forward(const States& x, const Pass& pass) {
    const Tensor inner = convolved_with_silu(input(x), convolution, convolution_bias, pass);
    const std::int64_t rank = step.weight.size(1);
    const auto selected =
        selection(inner).tensor().split_with_sizes({rank, selection.weight.size(0) - rank}, 1);
    return output(static_cast<const StackPass&>(pass).recurrence(
        at::cat({inner, gate(x).tensor(), step(selected[0].contiguous()).tensor(), selected[1]}, 1),
        [&](const Tensor& given, const Batch& batch) {
            return selective_scan(given, log_rates, skip, batch);
        },
        [&] { return reference::selective_scan_steps(log_rates, skip); }));
}

DeltaNet::DeltaNet(const ModelSetup& setup, std::int64_t householders, bool negative_eigenvalues,
                   bool forget_gate)
    : Mixer(setup),
      householders(householders),
      strongest(negative_eigenvalues ? 2 : 1),
      qkv(add<Linear>("qkv", shape.width, (1 + 2 * householders) * shape.width)),
      gates(add<Linear>("gates", shape.width, shape.width + householders * shape.heads)),
      output(add<Linear>("output", shape.width, shape.width)),
      convolution(
          register_parameter("convolution", at::empty({published_taps, qkv.weight.size(0)}))),
      norm(register_parameter("norm", at::ones({head_width(settings)}))) {
    if (!forget_gate) return;
    forget = &add<Linear>("forget", shape.width, shape.heads, true);
    log_rates = register_parameter("log_rates", at::zeros({shape.heads}));
}

void DeltaNet::draw_weights(Random random) {
    draw_for_fan_in(convolution, published_taps, random);
    if (forget == nullptr) return;
    draw_step_biases(forget->bias, random);
    log_rates.copy_(draw_uniform(log_rates.sizes(), 0.01, 16, random).log());
}

States DeltaNet::forward(const States& x, const Pass& pass) {
    const Tensor mixed = convolved_with_silu(qkv(x), convolution, {}, pass);
    const Tensor decay =
        forget == nullptr
            ? mixed.new_ones({mixed.size(0), shape.heads})
            : (-log_rates.exp() * at::softplus((*forget)(x).tensor().to(log_rates.scalar_type())))
                  .exp();
    const Tensor read = static_cast<const StackPass&>(pass).recurrence(
        at::cat({mixed, gates(x).tensor(), decay}, 1),
        [&](const Tensor& given, const Batch& batch) {
            return delta_product(given, shape.heads, householders, strongest, batch);
        },
        [&] {
            return reference::delta_steps(
                delta_product_form(shape.heads, norm.numel(), householders, strongest));
        });
    // The norm's weight goes into the output's, which is far smaller than the states.
    return per_token(read, [weight = output.weight * norm.repeat({shape.heads})](
                               const Tensor& rows) { return nn::linear(rows, weight); });
}

}  // namespace tomnn::nn
