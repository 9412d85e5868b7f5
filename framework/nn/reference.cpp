#include "nn/reference.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <limits>

#include "nn/fused.hpp"
#include "nn/tree_index.hpp"

namespace tomnn::nn::reference {
namespace {

/// [rows, length, heads, width], by Grid::angles.
Tensor rotate(const Tensor& x, const Tensor& angles) {
    return at::addcmul(x * angles.narrow(2, 0, 1), x.roll(x.size(3) / 2, 3), angles.narrow(2, 1, 1))
        .to(x.scalar_type());
}

constexpr float hidden = -std::numeric_limits<float>::infinity();

/// [rows, 1, length, length], from the third index back to the fourth.
Tensor distances_in(const Grid& grid) { return grid.places.transpose(2, 3) - grid.places; }

Grid grid_for(const Batch& batch, const Placing& placing, at::ScalarType type) {
    const bool full = batch.tokens.numel() == batch.rows * batch.length;
    Grid grid{.tokens = full ? Tensor() : batch.grid().flatten(),
              .angles = {},
              .bias = {},
              .places = {},
              .type = type};
    const Tensor flat = batch.positions.flatten();
    const Tensor places = full ? flat : flat.index_select(0, grid.tokens);
    if (placing.rotary.defined()) {
        grid.angles =
            placing.rotary.index_select(0, places).view({batch.rows, batch.length, 2, -1});
    }
    grid.places = places.view({batch.rows, 1, 1, batch.length});
    // A bias rules out flash attention, so it is made only where causality is not all.
    const bool windowed = placing.reach(batch.length) < batch.length;
    if (!batch.branched && !placing.slopes.defined() && !windowed) return grid;
    // With rows of another stride, a GPU's kernel would pad a copy for each layer.
    const std::int64_t stride = (batch.length + 15) / 16 * 16;
    const std::int64_t heads = placing.slopes.defined() ? placing.slopes.numel() : 1;
    grid.bias = at::zeros({batch.rows, heads, batch.length, stride}, flat.options().dtype(type))
                    .narrow(3, 0, batch.length);
    if (placing.slopes.defined())
        grid.bias.copy_(distances_in(grid) * -placing.slopes.view({-1, 1, 1}));
    grid.bias.masked_fill_(batch.mask().logical_not(), hidden);
    if (windowed) grid.bias.masked_fill_(distances_in(grid).ge(placing.locality.window), hidden);
    return grid;
}

/// [heads, ...], for distances of any shape.
Tensor learned_at(const Tensor& distances, const Tensor& bias) {
    return bias.index_select(1, distances.clamp(0, bias.size(1) - 1).flatten())
        .unflatten(1, distances.sizes());
}

/// All that is added to the scores; none where causality is all the mask.
std::optional<Tensor> mask_of(const Grid& grid, const Batch& batch, const Tensor& learned) {
    if (!learned.defined()) return grid.bias.defined() ? std::optional(grid.bias) : std::nullopt;
    const Tensor added = learned_at(distances_in(grid).squeeze(1), learned)
                             .transpose(0, 1)
                             .to(grid.type.value_or(at::kFloat));
    return grid.bias.defined() ? grid.bias + added
                               : added.masked_fill(batch.mask().logical_not(), hidden);
}

/// The sum over the taps. The shifted copies of x are made again in the backward pass.
Tensor over_taps(const Tensor& given, const Tensor& weight, const Batch& batch) {
    const Tensor ancestors = TreeIndex::of(batch)->ancestors(weight.size(0));
    const auto shifted = [ancestors](const Tensor& x) {  // [tokens, taps, width]
        return at::constant_pad_nd(x, {0, 0, 0, 1})
            .index_select(0, ancestors)
            .unflatten(0, {x.size(0), -1});
    };
    const Tensor x = given.to(weight.scalar_type());
    return record(shifted(x.detach()).mul_(weight.detach()).sum(1), {x, weight}, 2,
                  [=](const Tensor& gradient, const Tensors& saved) {
                      const std::int64_t tokens = gradient.size(0);
                      const Tensor each = gradient.unsqueeze(1);
                      const Tensor to_weight = shifted(saved[0]).mul_(each).sum(0);
                      return Tensors{gradient.new_zeros({tokens + 1, gradient.size(1)})
                                         .index_add_(0, ancestors, (each * saved[1]).flatten(0, 1))
                                         .narrow(0, 0, tokens),
                                     to_weight};
                  });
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
    return x + over_taps(x, weight, batch);
}

Tensor silu_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Batch& batch) {
    const Tensor sum = over_taps(x, weight, batch);
    return at::silu(bias.defined() ? sum + bias : sum);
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
    const std::optional<Tensor> mask = mask_of(grid, batch, placing.locality.bias);
    const Tensor mixed =
        at::scaled_dot_product_attention(asked[0], for_each_head(asked[1]),
                                         for_each_head(values.transpose(1, 2)), mask, 0.0, !mask)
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
    scores += bias_at(batch.positions.unsqueeze(1) - batch.positions, heads, placing);
    return scores.masked_fill(batch.mask()[0].logical_not(), hidden).softmax(2);
}

Tensor bias_at(const Tensor& distances, Heads heads, const Placing& placing) {
    const Tensor flat = distances.flatten();
    Tensor bias = at::zeros({heads.count, flat.numel()}, flat.options().dtype(at::kFloat));
    if (placing.slopes.defined()) bias = bias - at::outer(placing.slopes, flat);
    if (placing.locality.bias.defined()) bias = bias + learned_at(flat, placing.locality.bias);
    if (placing.locality.window > 0)
        bias = bias.masked_fill(flat.ge(placing.locality.window), hidden);
    return bias.unflatten(1, distances.sizes());
}

}  // namespace tomnn::nn::reference
