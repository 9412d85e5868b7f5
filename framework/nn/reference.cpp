#include "nn/reference.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <limits>

#include "nn/fused.hpp"
#include "nn/paths.hpp"

namespace tomnn::nn::reference {
namespace {

/// [rows, length, heads, width], by Grid::angles.
Tensor rotate(const Tensor& x, const Tensor& angles) {
    return at::addcmul(x * angles.narrow(2, 0, 1), x.roll(x.size(3) / 2, 3), angles.narrow(2, 1, 1))
        .to(x.scalar_type());
}

Grid grid_for(const Batch& batch, const Placing& placing, at::ScalarType type) {
    const bool full = batch.tokens.numel() == batch.rows * batch.length;
    Grid grid{
        .tokens = full ? Tensor() : batch.grid().flatten(), .angles = {}, .bias = {}, .type = type};
    const Tensor flat = batch.positions.flatten();
    const Tensor places = full ? flat : flat.index_select(0, grid.tokens);
    if (placing.rotary.defined()) {
        grid.angles =
            placing.rotary.index_select(0, places).view({batch.rows, batch.length, 2, -1});
    }
    // A bias rules out flash attention, so only trees and slopes get one.
    if (!batch.branched && !placing.slopes.defined()) return grid;
    // With rows of another stride, a GPU's kernel would pad a copy for each layer.
    const std::int64_t stride = (batch.length + 15) / 16 * 16;
    const std::int64_t heads = placing.slopes.defined() ? placing.slopes.numel() : 1;
    grid.bias = at::zeros({batch.rows, heads, batch.length, stride}, flat.options().dtype(type))
                    .narrow(3, 0, batch.length);
    if (placing.slopes.defined()) {
        const Tensor row = places.view({batch.rows, 1, 1, batch.length});
        grid.bias.copy_((row - row.transpose(2, 3)) * placing.slopes.view({-1, 1, 1}));
    }
    grid.bias.masked_fill_(batch.mask().logical_not(), -std::numeric_limits<float>::infinity());
    return grid;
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
    const Tensor flat = indices.flatten();
    if (!at::isReducedFloatingType(table.scalar_type())) return table.index_select(0, flat);
    // A common word has thousands of gradients, and bf16 would drop all but the first few hundred.
    return record(
        table.detach().index_select(0, flat), {table}, 0,
        [flat, shape = table.sizes().vec()](const Tensor& gradient, const Tensors& /*saved*/) {
            return Tensors{at::zeros(shape, gradient.options().dtype(at::kFloat))
                               .index_add_(0, flat, gradient.to(at::kFloat))
                               .to(gradient.scalar_type())};
        });
}

Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch) {
    const Tensor previous = batch.previous.flatten();
    const Tensor exists = previous.ge(0).unsqueeze(1);
    Tensor shifted = x;
    Tensor sum = x + x * weight[0];
    for (std::int64_t tap = 1; tap < weight.size(0); ++tap) {
        shifted = reference::gather(shifted, previous.clamp_min(0)) * exists;
        sum = sum + shifted * weight[tap];
    }
    return sum;
}

Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing) {
    Grid& grid = *placing.grid;
    if (grid.type != qkv.scalar_type()) grid = grid_for(batch, placing, qkv.scalar_type());
    const bool padded = grid.tokens.defined();
    auto parts = (padded ? qkv.index_select(0, grid.tokens) : qkv)
                     .reshape({batch.rows, batch.length, -1, heads.width})
                     .split_with_sizes({heads.count + heads.kv_count, heads.kv_count}, 2);
    if (grid.angles.defined()) parts[0] = rotate(parts[0], grid.angles);
    // Each is [rows, heads, length, width].
    const auto asked = parts[0].transpose(1, 2).split_with_sizes({heads.count, heads.kv_count}, 1);
    const auto for_each_head = [group = heads.count / heads.kv_count](const Tensor& part) {
        return group == 1 ? part : part.unsqueeze(2).expand({-1, -1, group, -1, -1}).flatten(1, 2);
    };
    // The values are copied, or the backward pass would keep the unrotated projections with them.
    const Tensor values = grid.angles.defined() ? parts[1].contiguous() : parts[1];
    const Tensor mixed =
        at::scaled_dot_product_attention(
            asked[0], for_each_head(asked[1]), for_each_head(values.transpose(1, 2)),
            grid.bias.defined() ? std::optional(grid.bias) : std::nullopt, 0.0,
            !grid.bias.defined())
            .transpose(1, 2)
            .reshape({batch.rows * batch.length, -1});
    return padded ? mixed.index_select(0, batch.slots.flatten()) : mixed;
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

Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch) {
    const std::int64_t width = weight.size(1);
    const std::int64_t columns = 3 * width;
    // The gates are projected already, so the input's weight is the identity. cuDNN wants all four
    // in one block.
    Tensors weights = at::cat({at::eye(columns, weight.options()).flatten(), weight.flatten(),
                               at::zeros_like(bias), bias})
                          .split_with_sizes({columns * columns, columns * width, columns, columns});
    for (const int matrix : {0, 1}) weights[matrix] = weights[matrix].view({columns, -1});
    const auto along = [&](const Tensor& grid, const Tensor& start) {
        const Tensor input = gates.index_select(0, grid.flatten()).unflatten(0, grid.sizes());
        return std::get<0>(at::gru(input, start.unsqueeze(0), weights, /*has_biases=*/true,
                                   /*num_layers=*/1, /*dropout=*/0, at::GradMode::is_enabled(),
                                   /*bidirectional=*/false, /*batch_first=*/false))
            .flatten(0, 1);
    };
    const Paths paths(batch);
    Tensor states = along(paths.trunks, gates.new_zeros({paths.trunks.size(1), width}));
    if (paths.forks.numel() > 0)
        states = at::cat({states, along(paths.branches, states.index_select(0, paths.forks))});
    return states.index_select(0, paths.places);
}

Projections::Projections(const Tensor& qkv, const Tensor& positions, Heads heads,
                         const Placing& placing) {
    auto parts = qkv.view({1, qkv.size(0), -1, heads.width})
                     .split_with_sizes({heads.count + heads.kv_count, heads.kv_count}, 2);
    if (placing.rotary.defined()) {
        parts[0] = rotate(parts[0],
                          placing.rotary.index_select(0, positions).view({1, qkv.size(0), 2, -1}));
    }
    queries = parts[0][0].narrow(1, 0, heads.count);
    keys = parts[0][0].narrow(1, heads.count, heads.kv_count);
    values = parts[1][0];
}

Tensor attention_weights(const Tensor& qkv, const Batch& batch, Heads heads,
                         const Placing& placing) {
    const Projections parts(qkv, batch.positions, heads, placing);
    Tensor scores =
        parts.queries.transpose(0, 1).matmul(
            parts.keys.repeat_interleave(heads.count / heads.kv_count, 1).permute({1, 2, 0})) /
        std::sqrt(heads.width);
    if (placing.slopes.defined()) {
        scores +=
            (batch.positions - batch.positions.unsqueeze(1)) * placing.slopes.view({-1, 1, 1});
    }
    return scores
        .masked_fill(batch.mask()[0].logical_not(), -std::numeric_limits<float>::infinity())
        .softmax(2);
}

Steps scan_steps(std::int64_t width) {
    return {{width}, [](const Tensor& x, Tensor& state) {
                return state = x.select(1, 0) * state + x.select(1, 1);
            }};
}

Steps gru_steps(const Tensor& weight, const Tensor& bias) {
    return {{weight.size(1)}, [=](const Tensor& x, Tensor& state) {
                const auto given = x.chunk(3, 1);
                const auto recalled = at::linear(state, weight, bias).chunk(3, 1);
                const Tensor fresh =
                    (given[2] + (given[0] + recalled[0]).sigmoid() * recalled[2]).tanh();
                return state = fresh + (given[1] + recalled[1]).sigmoid() * (state - fresh);
            }};
}

Steps selective_scan_steps(const Tensor& log_rates, const Tensor& skip) {
    const std::int64_t width = skip.numel();
    const std::int64_t size = log_rates.numel() / width;
    const Tensor rates = -log_rates.view({size, width}).exp();
    return {{size, width}, [=](const Tensor& x, Tensor& state) {
                const auto part = x.split_with_sizes({width, width, width, size, size}, 1);
                const Tensor step = at::softplus(part[2]).unsqueeze(1);
                state = (step * rates).exp() * state +
                        step * part[0].unsqueeze(1) * part[3].unsqueeze(2);
                return ((state * part[4].unsqueeze(2)).sum(1) + skip * part[0]) * at::silu(part[1]);
            }};
}

Steps delta_rule_steps(std::int64_t heads, std::int64_t width, double strongest) {
    const auto unit = [](const Tensor& x) {  // as a column
        return (x * (x.square().sum(-1, true) + cpu::DeltaRule::length_epsilon).rsqrt())
            .unsqueeze(3);
    };
    const auto cell = [=](const Tensor& x, Tensor& memory) {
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
    };
    return {{heads, width, width}, cell};
}

}  // namespace tomnn::nn::reference
