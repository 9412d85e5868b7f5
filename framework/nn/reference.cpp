#include "nn/reference.hpp"

#include <ATen/ATen.h>

namespace tomnn::nn::reference {
namespace {

Tensor rotate(const Tensor& x,
              const Tensor& angles) {  // [tokens, heads, width], [tokens, 2, width]
    const auto halves = x.chunk(2, -1);
    const Tensor swapped = at::cat({halves[1], halves[0]}, -1);
    return (x * angles.narrow(1, 0, 1) + swapped * angles.narrow(1, 1, 1)).to(x.scalar_type());
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& addend) {
    if (!addend.defined()) return at::linear(x, weight);
    // A residual is added apart, so that autocast leaves it in fp32.
    return addend.dim() == 1 ? at::linear(x, weight, addend) : addend + at::linear(x, weight);
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon) {
    return at::rms_norm(x.to(weight.scalar_type()), {x.size(-1)}, weight, epsilon);
}

Tensor swiglu(const Tensor& gate_and_up) {
    const auto halves = gate_and_up.chunk(2, -1);
    return at::silu(halves[0]) * halves[1];
}

Tensor gelu(const Tensor& x) { return at::gelu(x, "tanh"); }

Tensor gather(const Tensor& table, const Tensor& indices) {
    return table.index_select(0, indices.flatten());
}

Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch) {
    const Tensor previous = batch.previous.flatten();
    const Tensor exists = previous.ge(0).unsqueeze(1);
    Tensor shifted = x;
    Tensor sum = x + x * weight[0];
    for (std::int64_t tap = 1; tap < weight.size(0); ++tap) {
        shifted = shifted.index_select(0, previous.clamp_min(0)) * exists;
        sum = sum + shifted * weight[tap];
    }
    return sum;
}

Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Tensor& rotary) {
    auto parts = qkv.unflatten(1, {-1, heads.width})
                     .split_with_sizes({heads.count, heads.kv_count, heads.kv_count}, 1);
    if (rotary.defined()) {
        const Tensor angles = rotary.index_select(0, batch.positions.flatten());
        parts[0] = rotate(parts[0], angles);
        parts[1] = rotate(parts[1], angles);
    }
    const Tensor grid = batch.grid().flatten();
    for (Tensor& part : parts) {  // to [rows, heads, length, width]
        const std::int64_t group = heads.count / part.size(1);
        part = part.index_select(0, grid).unflatten(0, {batch.rows, batch.length}).transpose(1, 2);
        if (group > 1) part = part.unsqueeze(2).expand({-1, -1, group, -1, -1}).flatten(1, 2);
    }
    // An explicit mask rules out flash attention, so only trees get one.
    const Tensor mixed =
        batch.branched
            ? at::scaled_dot_product_attention(parts[0], parts[1], parts[2], batch.mask())
            : at::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0.0, true);
    return mixed.transpose(1, 2)
        .reshape({batch.rows * batch.length, -1})
        .index_select(0, batch.slots.flatten());
}

Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Tensor& rotary) {
    // A question that is asked twice has one token and two equal queries, which share its gradient.
    const auto at_tokens = [&](const Tensor& values) {
        return values.new_zeros({keys_and_values.size(0), values.size(1)})
            .index_add(0, batch.readouts, values);
    };
    const Tensor spread =
        at_tokens(queries) / at_tokens(queries.new_ones({queries.size(0), 1})).clamp_min(1);
    const Tensor qkv = at::cat({spread, keys_and_values}, 1);
    return reference::attention(qkv, batch, heads, rotary).index_select(0, batch.readouts);
}

}  // namespace tomnn::nn::reference
