#include <ATen/ATen.h>

#include "nn/stack/context.hpp"
#include "nn/stack/source.hpp"

namespace tomnn::nn {
namespace {

/// The queries of the read-outs at `rows`, and the keys and values of every token.
std::pair<Tensor, Tensor> queries_apart(const States& qkv, Heads heads, const Tensor& rows) {
    const std::array sizes{heads.count * heads.width, 2 * heads.kv_count * heads.width};
    const std::optional<Projection> product = qkv.source().projection;
    if (!product || qkv.source().with_gradient != at::GradMode::is_enabled()) {
        const auto parts = qkv.tensor().split_with_sizes(sizes, 1);
        return {gather(parts[0].contiguous(), rows), parts[1].contiguous()};
    }
    const Tensor input = product->input.tensor().contiguous();
    const auto weights = product->weight.split_with_sizes(sizes);
    const auto biases =
        product->bias.defined() ? product->bias.split_with_sizes(sizes) : std::vector<Tensor>(2);
    return {linear(gather(input, rows), weights[0], biases[0]),
            linear(input, weights[1], biases[1])};
}

}  // namespace

States Pass::attend(const States& qkv, Heads heads) const {
    return deferred([context = context_, qkv, heads](const Tensor& rows) {
        const Placing placing = context->placing(heads);
        if (!rows.defined()) {
            return attend_at_tokens(qkv.tensor().contiguous(), context->batch, heads, placing,
                                    context->distinct);
        }
        const auto [queries, keys_and_values] = queries_apart(qkv, heads, rows);
        return attend_at_readouts(queries, context->distinct.spread(keys_and_values),
                                  context->batch, heads, placing);
    });
}

Tensor Pass::across(const Tensor& x,
                    const std::function<Tensor(const Tensor&, const Batch&)>& operation) const {
    const DistinctTokens& distinct = context_->distinct;
    return distinct.pick(operation(distinct.spread(x.contiguous()), context_->batch));
}

States Pass::convolve(const States& x, const Tensor& weight) const {
    if (!weight.defined()) return x;
    return across(x, [&](const Tensor& tokens, const Batch& batch) {
        return short_convolution(tokens, weight, batch);
    });
}

Tensor Pass::scan(const Tensor& decay, const Tensor& input) const {
    return across(input, [&](const Tensor& tokens, const Batch& batch) {
        return nn::scan(context_->distinct.spread(decay.expand_as(input).contiguous()), tokens,
                        batch);
    });
}

Tensor Pass::recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell) const {
    return across(input, [&](const Tensor& tokens, const Batch& batch) {
        return nn::recur(tokens, state_shape, batch, cell);
    });
}

States Pass::dropout(const States& x) const {
    return context_->dropout > 0 ? States(at::dropout(x, context_->dropout, true)) : x;
}

Tensor Pass::positions() const { return context_->distinct.pick(context_->batch.positions); }

}  // namespace tomnn::nn
