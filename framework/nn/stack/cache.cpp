#include "nn/stack/cache.hpp"

#include <ATen/ATen.h>

#include <algorithm>

namespace tomnn::nn {

Cache::Cache(const Batch& prompts)
    : lengths_(prompts.positions.index_select(0, prompts.readouts) + 1),
      columns_(lengths_.max().item<std::int64_t>()) {
    std::vector<Tensor> columns{prompts.readouts};
    while (std::ssize(columns) < columns_) {
        // Token 0 starts a row, so what comes before it is -1 as well.
        columns.push_back(prompts.previous.index_select(0, columns.back().clamp_min(0)));
    }
    std::ranges::reverse(columns);
    paths_ = at::stack(columns, 1);
}

void Cache::keep(const Tensor& sequences) {
    lengths_ = lengths_.index_select(0, sequences);
    for (Tensor& slot : slots_) slot = slot.index_select(0, sequences);
}

Batch Cache::next(const Tensor& tokens) {
    paths_.reset();
    slot_ = 0;
    ++columns_;
    const Tensor positions = std::exchange(lengths_, lengths_ + 1);
    const std::int64_t count = tokens.numel();
    const std::int64_t longest = lengths_.max().item<std::int64_t>();
    const Tensor starts = at::arange(count + 1, tokens.options());
    const Tensor own = starts.narrow(0, 0, count);
    return {.rows = count,
            .length = longest,
            .tokens = tokens,
            .positions = positions,
            .previous = at::full_like(own, -1),
            .ends = own + 1,
            .slots = own * longest,
            .row_starts = starts,
            .readouts = own,
            .readout_starts = starts};
}

Tensor Cache::along_paths(const Tensor& x) const {
    const Tensor padded = at::cat({at::zeros_like(x.narrow(0, 0, 1)), x});
    return padded.index_select(0, paths_.flatten() + 1).unflatten(0, paths_.sizes());
}

Tensor Cache::attend(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing) {
    const reference::Projections parts(qkv, batch.positions, heads, placing);
    const Tensor added = at::cat({parts.keys, parts.values}, 1);
    if (is_first_pass()) {
        slots_.push_back(along_paths(added).transpose(1, 2));
        return Interceptor::attend(qkv, batch, heads, placing);
    }
    Tensor& kept = slots_.at(slot_++);  // [sequences, keys' and values' heads, room, head width]
    if (kept.size(2) < columns_)
        kept = at::constant_pad_nd(kept, {0, 0, 0, columns_ / 2 + 16}).contiguous();
    kept.select(2, columns_ - 1).copy_(added);
    const std::int64_t reach = placing.reach(columns_);
    const auto known = kept.narrow(2, columns_ - reach, reach).chunk(2, 1);

    const std::int64_t group = heads.count / heads.kv_count;
    const Tensor distances = at::arange(reach - 1, -1, -1, lengths_.options());
    const Tensor costs =
        reference::bias_at(distances, heads, placing).view({heads.kv_count, group, reach});
    const Tensor bias = at::where(distances.lt(lengths_.view({-1, 1, 1, 1})), costs,
                                  -std::numeric_limits<float>::infinity());
    // The heads that share a key stand where several queries would.
    return at::scaled_dot_product_attention(parts.queries.unflatten(1, {heads.kv_count, group}),
                                            known[0], known[1], bias)
        .flatten(1)
        .contiguous();
}

Tensor Cache::convolve(const Tensor& x, const Tensor& weight, const Batch& batch) {
    const std::int64_t taps = weight.size(0);
    if (is_first_pass()) {
        slots_.push_back(at::constant_pad_nd(along_paths(x), {0, 0, taps - columns_, 0}));
        return Interceptor::convolve(x, weight, batch);
    }
    Tensor& window = slots_.at(slot_++);
    window = at::cat({window.narrow(1, 1, taps - 1), x.unsqueeze(1)}, 1);
    return x + (window * weight.flip(0)).sum(1);
}

Tensor Cache::recur(const Tensor& x, const reference::Steps& steps,
                    const std::function<Tensor()>& at_once) {
    if (!is_first_pass()) return steps.cell(x, slots_.at(slot_++)).contiguous();
    std::vector<std::int64_t> shape{paths_.size(0)};
    shape.insert(shape.end(), steps.state_shape.begin(), steps.state_shape.end());
    Tensor state = x.new_zeros(shape);
    std::fill(shape.begin() + 1, shape.end(), 1);
    for (const Tensor& column : paths_.unbind(1)) {
        steps.cell(x.index_select(0, column.clamp_min(0)), state);
        state = state.masked_fill(column.lt(0).view(shape), 0);
    }
    slots_.push_back(state);
    return at_once();
}

}  // namespace tomnn::nn
