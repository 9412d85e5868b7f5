#include "nn/attention.hpp"

#include <ATen/ATen.h>

#include <bit>

#include "nn/fused.hpp"
#include "nn/reference.hpp"

namespace tomnn::nn {
namespace {

/// The gradients where keys are those of distinct tokens. Threads would race to add to a key that
/// several rows share, so each repeat gets a spare row, and those are added afterwards.
Tensors attend_backward_with_repeats(cpu::Attention attention, const DistinctTokens& distinct,
                                     const Tensors& inputs, const Tensor& gradient) {
    const std::int64_t tokens = distinct.places.numel();
    const std::int64_t count = distinct.firsts.numel();
    const cpu::Index* places = indices_of(distinct.places);
    const cpu::Index* firsts = indices_of(distinct.firsts);
    std::vector<cpu::Index> rows(tokens);
    for (std::int64_t token = 0, spare = count; token < tokens; ++token) {
        rows[token] = firsts[places[token]] == token ? places[token] : spare++;
    }
    attention.gradient_rows = rows.data();

    const std::int64_t stride = attention.key_stride;
    const std::int64_t size = 2 * attention.kv_heads * attention.head_width;
    Tensors result{floats({tokens, stride})};
    if (inputs.size() == 2) result.insert(result.begin(), floats(inputs[0].sizes()));
    float* to_keys = out(result.back()) + stride - size;
    cpu::active()->attend_backward(attention, in(gradient), out(result[0]), to_keys);
    for (std::int64_t token = 0; token < tokens; ++token) {
        if (rows[token] < count) continue;
        cpu::active()->add(to_keys + rows[token] * stride, size, to_keys + places[token] * stride);
    }
    result.back() = result.back().narrow(0, 0, count);
    return result;
}

/// The learned bias as the kernel takes it: see cpu::Attention::bias.
Tensor bias_by_offset(const Tensor& bias, std::int64_t length) {
    constexpr std::int64_t widest_vector = 16;
    return bias.to(at::kFloat)
        .index_select(1,
                      at::arange(length, -length - widest_vector, -1).clamp(0, bias.size(1) - 1));
}

/// `inputs` is the fused projections, or the read-outs' queries and then the keys and values.
Tensor fused_attention(const Tensors& inputs, const Batch& batch, Heads heads,
                       const Placing& placing, const DistinctTokens& distinct,
                       bool by_word = false) {
    const Tensor rotary = placing.rotary;
    const bool apart = inputs.size() == 2;
    const bool repeats = distinct.firsts.defined();
    const std::int64_t query_width = heads.count * heads.width;
    const std::int64_t key_offset = apart ? 0 : query_width;
    TORCH_CHECK(
        heads.count % heads.kv_count == 0 &&
            (by_word ||
             inputs.back().size(0) == (repeats ? distinct.firsts : batch.tokens).numel()) &&
            (!repeats || (distinct.places.numel() == batch.tokens.numel() &&
                          distinct.first_starts.numel() == batch.rows + 1)) &&
            inputs.back().size(1) == key_offset + 2 * heads.kv_count * heads.width &&
            (!apart || inputs[0].sizes() == at::IntArrayRef({batch.readouts.numel(), query_width})),
        "attention: ", inputs.back().sizes(), " does not fit the batch and the heads");
    if (rotary.defined()) {
        TORCH_CHECK(heads.width % 2 == 0 && rotary.numel() == rotary.size(0) * 2 * heads.width &&
                        (rotary.size(0) >= batch.length ||
                         batch.positions.max().item<std::int64_t>() < rotary.size(0)),
                    "attention: the rotary table ", rotary.sizes(), " does not fit the batch");
    }
    TORCH_CHECK(!placing.slopes.defined() || placing.slopes.numel() == heads.count,
                "attention: each head needs one slope");
    const Tensor askers = apart ? batch.readouts : distinct.firsts;
    const Tensor token_starts = repeats ? distinct.first_starts : batch.row_starts;
    const Tensor starts = apart ? batch.readout_starts : token_starts;
    const Tensor key_rows = by_word ? batch.tokens : distinct.places;
    const Tensor learned = placing.locality.bias.defined()
                               ? bias_by_offset(placing.locality.bias, batch.length)
                               : Tensor();
    const auto describe = [=, trees = Trees(batch), length = batch.length, slopes = placing.slopes,
                           window = placing.locality.window](const Tensors& given) {
        return cpu::Attention{trees.view(),
                              indices_of(starts),
                              indices_of(askers),
                              heads.count,
                              heads.kv_count,
                              heads.width,
                              in(rotary),
                              in(slopes),
                              in(given[0]),
                              given[0].size(1),
                              in(given.back()) + key_offset,
                              given.back().size(1),
                              indices_of(key_rows),
                              by_word ? indices_of(key_rows) : nullptr,
                              by_word ? given[0].size(0) : 0,
                              window,
                              in(learned),
                              learned.defined() ? learned.size(1) : 0,
                              length};
    };
    const Tensor output = floats({(askers.defined() ? askers : batch.tokens).numel(), query_width});
    cpu::active()->attend(describe(inputs), out(output));
    Tensors all = inputs;
    if (learned.defined()) all.push_back(learned);
    const auto backward = [=, rows = batch.rows](const Tensor& gradient, const Tensors& saved) {
        cpu::Attention attention = describe(saved);
        const Tensor to_bias =
            learned.defined() ? at::zeros({rows, heads.count, learned.size(1)}) : Tensor();
        if (learned.defined()) attention.to_bias = out(to_bias);
        Tensors result;
        if (repeats && !by_word) {
            result = attend_backward_with_repeats(attention, distinct, saved, gradient);
        } else {
            for (const Tensor& input : saved) result.push_back(floats(input.sizes()));
            cpu::active()->attend_backward(attention, in(gradient), out(result[0]),
                                           out(result.back()) + key_offset);
        }
        if (learned.defined()) result.push_back(sum_of_rows(to_bias.flatten(1)).view_as(learned));
        return result;
    };
    return record(output, all, inputs.size(), backward);
}

}  // namespace

Tensor rotary_table(std::int64_t positions, std::int64_t head_width, double base) {
    const Tensor frequencies =
        at::pow(base, at::arange(0, head_width, 2, at::kDouble) / -static_cast<double>(head_width));
    const Tensor angles = at::outer(at::arange(positions, at::kDouble), frequencies);
    return at::cat({angles.cos(), angles.cos(), -angles.sin(), angles.sin()}, 1)
        .view({positions, 2, head_width})
        .to(at::kFloat);
}

Tensor geometric_slopes(std::int64_t heads) {
    return at::exp2(at::arange(1, heads + 1, at::kFloat) * (-8 / static_cast<double>(heads)));
}

Tensor alibi_slopes(std::int64_t heads) {
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(heads)));
    return at::cat(
        {geometric_slopes(power), geometric_slopes(2 * power).slice(0, 0, 2 * (heads - power), 2)});
}

Tensor attend_at_tokens(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing,
                        const DistinctTokens& distinct) {
    if (!fusable(qkv, placing.rotary, placing.slopes)) {
        return distinct.pick(reference::attention(distinct.spread(qkv), batch, heads, placing));
    }
    return fused_attention({qkv}, batch, heads, placing, distinct);
}

Tensor attend_by_word(const Tensor& table, const Batch& batch, Heads heads, const Placing& placing,
                      const DistinctTokens& distinct) {
    // The backward pass sums into a copy of the table for each part of the batch.
    const bool small = 16 * table.size(0) <= batch.tokens.numel();
    if (!small || !fusable(table, placing.rotary, placing.slopes)) {
        return attend_at_tokens(gather(table, distinct.pick(batch.tokens)), batch, heads, placing,
                                distinct);
    }
    require_rows(table, batch.tokens);
    return fused_attention({table}, batch, heads, placing, distinct, true);
}

Tensor attend_at_readouts(const Tensor& queries, const Tensor& keys_and_values, const Batch& batch,
                          Heads heads, const Placing& placing, const DistinctTokens& distinct) {
    if (!fusable(queries, keys_and_values, placing.rotary, placing.slopes)) {
        return reference::attention_at_readouts(queries, distinct.spread(keys_and_values), batch,
                                                heads, placing);
    }
    return fused_attention({queries, keys_and_values}, batch, heads, placing, distinct);
}

}  // namespace tomnn::nn
