#include "nn/reference.hpp"

#include <ATen/ATen.h>

#include <limits>

#include "nn/cpu/table.hpp"
#include "tomnn/nn/recurrences.hpp"

namespace tomnn::nn::reference {
namespace {

Tensor rotate(const Tensor& x,
              const Tensor& angles) {  // [tokens, heads, width], [tokens, 2, width]
    const auto halves = x.chunk(2, -1);
    const Tensor swapped = at::cat({halves[1], halves[0]}, -1);
    return (x * angles.narrow(1, 0, 1) + swapped * angles.narrow(1, 1, 1)).to(x.scalar_type());
}

/// [rows, heads, length, length], to add to the scores.
Tensor distance_penalty(const Batch& batch, const Tensor& slopes) {
    const Tensor places = batch.positions.flatten()
                              .index_select(0, batch.grid().flatten())
                              .view({batch.rows, 1, 1, batch.length});
    return ((places - places.transpose(2, 3)) * slopes.view({-1, 1, 1}))
        .masked_fill(batch.mask().logical_not(), -std::numeric_limits<float>::infinity());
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

Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing) {
    auto parts = qkv.unflatten(1, {-1, heads.width})
                     .split_with_sizes({heads.count, heads.kv_count, heads.kv_count}, 1);
    if (placing.rotary.defined()) {
        const Tensor angles = placing.rotary.index_select(0, batch.positions.flatten());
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
    std::optional<Tensor> mask;
    if (placing.slopes.defined()) {
        mask = distance_penalty(batch, placing.slopes).to(parts[0].scalar_type());
    } else if (batch.branched) {
        mask = batch.mask();
    }
    const Tensor mixed =
        at::scaled_dot_product_attention(parts[0], parts[1], parts[2], mask, 0.0, !mask);
    return mixed.transpose(1, 2)
        .reshape({batch.rows * batch.length, -1})
        .index_select(0, batch.slots.flatten());
}

Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Placing& placing) {
    // A question that is asked twice has one token and two equal queries, which share its gradient.
    const auto at_tokens = [&](const Tensor& values) {
        return values.new_zeros({keys_and_values.size(0), values.size(1)})
            .index_add(0, batch.readouts, values);
    };
    const Tensor spread =
        at_tokens(queries) / at_tokens(queries.new_ones({queries.size(0), 1})).clamp_min(1);
    const Tensor qkv = at::cat({spread, keys_and_values}, 1);
    return reference::attention(qkv, batch, heads, placing).index_select(0, batch.readouts);
}

Tensor scan(const Tensor& decay, const Tensor& input, const Batch& batch) {
    return recur(at::stack({decay, input}, 1), {input.size(1)}, batch,
                 [](const Tensor& x, Tensor& state) {
                     return state = x.select(1, 0) * state + x.select(1, 1);
                 });
}

Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch) {
    return recur(gates.to(weight.scalar_type()), {weight.size(1)}, batch,
                 [&](const Tensor& x, Tensor& state) {
                     const auto given = x.chunk(3, 1);
                     const auto recalled = at::linear(state, weight, bias).chunk(3, 1);
                     const Tensor fresh =
                         (given[2] + (given[0] + recalled[0]).sigmoid() * recalled[2]).tanh();
                     return state = fresh + (given[1] + recalled[1]).sigmoid() * (state - fresh);
                 });
}

Tensor selective_scan(const Tensor& input, const Tensor& log_rates, const Tensor& skip,
                      const Batch& batch) {
    const std::int64_t width = skip.numel();
    const std::int64_t size = log_rates.numel() / width;
    const Tensor rates = -log_rates.view({size, width}).exp();
    return recur(
        input.to(skip.scalar_type()), {size, width}, batch, [&](const Tensor& x, Tensor& state) {
            const auto part = x.split_with_sizes({width, width, width, size, size}, 1);
            const Tensor step = at::softplus(part[2]).unsqueeze(1);
            state =
                (step * rates).exp() * state + step * part[0].unsqueeze(1) * part[3].unsqueeze(2);
            return ((state * part[4].unsqueeze(2)).sum(1) + skip * part[0]) * at::silu(part[1]);
        });
}

Tensor delta_rule(const Tensor& input, std::int64_t heads, double strongest, const Batch& batch) {
    const std::int64_t width = (input.size(1) / heads - 2) / 4;
    const auto unit = [](const Tensor& x) {  // as a column
        return (x * (x.square().sum(-1, true) + cpu::DeltaRule::length_epsilon).rsqrt())
            .unsqueeze(3);
    };
    const Tensor exact = input.to(at::promote_types(input.scalar_type(), at::kFloat));
    return recur(exact, {heads, width, width}, batch, [&](const Tensor& x, Tensor& memory) {
        const auto part =
            x.narrow(1, 0, 4 * heads * width).unflatten(1, {4, heads, width}).unbind(1);
        const auto gates = x.narrow(1, 4 * heads * width, 2 * heads)
                               .sigmoid()
                               .view({-1, 2, heads, 1, 1})
                               .unbind(1);
        const Tensor key = unit(part[1]);
        const Tensor decayed = gates[1] * memory;  // [tokens, heads, key channel, value channel]
        const Tensor error = part[2].unsqueeze(2) - (key * decayed).sum(2, true);
        memory = decayed + key * (strongest * gates[0] * error);
        const Tensor answer = (unit(part[0]) * memory).sum(2);
        const Tensor scale =
            (answer.square().mean(-1, true) + cpu::DeltaRule::output_epsilon).rsqrt();
        return (answer * scale * at::silu(part[3])).flatten(1);
    });
}

}  // namespace tomnn::nn::reference
