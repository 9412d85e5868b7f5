#include "nn/tree_index.hpp"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

namespace tomnn::nn {

std::shared_ptr<TreeIndex> TreeIndex::of(const Batch& batch) {
    const bool fits = batch.index && batch.index->previous_.is_same(batch.previous);
    return fits ? batch.index : std::make_shared<TreeIndex>(batch.previous);
}

std::span<const std::int64_t> TreeIndex::previous() {
    if (!on_host_.defined()) on_host_ = previous_.contiguous().cpu();
    return {on_host_.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(on_host_.numel())};
}

std::vector<std::int64_t> TreeIndex::depths() {
    std::vector<std::int64_t> all;
    for (const std::int64_t parent : previous()) all.push_back(parent < 0 ? 0 : all[parent] + 1);
    return all;
}

const Paths& TreeIndex::paths(bool fork) {
    return paths_.try_emplace(fork, previous(), fork, previous_.device()).first->second;
}

const Tensor& TreeIndex::ancestors(std::int64_t taps) {
    Tensor& made = ancestors_[taps];
    if (made.defined()) return made;
    const std::int64_t tokens = previous_.numel();
    const Tensor before =
        at::constant_pad_nd(previous_.flatten(), {0, 1}, -1).remainder(tokens + 1);
    std::vector<Tensor> back{at::arange(tokens, previous_.options())};
    while (std::ssize(back) < taps) back.push_back(before.index_select(0, back.back()));
    return made = at::stack(back, 1).flatten();
}

const TreeIndex::Jumps& TreeIndex::jumps() {
    if (jumps_.has_parent.defined()) return jumps_;
    const Tensor parents = previous_.flatten();
    const Tensor has_parent = parents.ge(0);
    jumps_.has_parent = has_parent.to(at::kFloat);
    jumps_.places = {
        at::where(has_parent, parents, at::arange(parents.numel(), parents.options()))};
    for (std::int64_t reach = 2, deepest = std::ranges::max(depths()); reach <= deepest; reach *= 2)
        jumps_.places.push_back(jumps_.places.back().index_select(0, jumps_.places.back()));
    return jumps_;
}

const TreeIndex::Levels& TreeIndex::levels() {
    if (levels_.order.defined()) return levels_;
    const std::vector<std::int64_t> depth = depths();
    const std::int64_t tokens = std::ssize(depth);
    std::vector<std::int64_t>& sizes = levels_.sizes;
    sizes.resize(std::ranges::max(depth) + 1);
    std::vector<std::int64_t> in_level(tokens), starts(sizes.size()), all(3 * tokens);
    for (std::int64_t token = 0; token < tokens; ++token) in_level[token] = sizes[depth[token]]++;
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), std::int64_t{0});
    for (std::int64_t token = 0; token < tokens; ++token) {
        const std::int64_t rank = starts[depth[token]] + in_level[token];
        all[rank] = token;
        all[tokens + token] = rank;
        all[2 * tokens + rank] = depth[token] > 0 ? in_level[previous()[token]] : 0;
    }
    const std::vector<Tensor> parts = send_to(previous_.device(), all).chunk(3);
    levels_.order = parts[0];
    levels_.ranks = parts[1];
    levels_.parents = parts[2].split_with_sizes(sizes);
    return levels_;
}

}  // namespace tomnn::nn
