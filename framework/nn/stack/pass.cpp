#include <ATen/ATen.h>

#include "nn/stack/context.hpp"
#include "nn/stack/source.hpp"

namespace tomnn::nn {
namespace {

/// The queries of the read-outs at `rows`, and the keys and values of every token.
std::pair<Tensor, Tensor> queries_apart(const States& qkv, Heads heads, const Tensor& rows) {
    const std::array sizes{heads.count * heads.width, 2 * heads.kv_count * heads.width};
    const std::optional<Pending> chain = qkv.source().pending();
    if (!chain || chain->links.back().kind != Link::product) {
        const auto parts = qkv.tensor().split_with_sizes(sizes, 1);
        return {gather(parts[0].contiguous(), rows), parts[1].contiguous()};
    }
    const Link& product = chain->links.back();
    const auto weights = product.weight.split_with_sizes(sizes);
    const auto biases =
        product.bias.defined() ? product.bias.split_with_sizes(sizes) : std::vector<Tensor>(2);
    const auto part = [&](std::size_t number, const Tensor& input) {
        Links links = chain->links;
        links.back() = {Link::product, weights[number], biases[number]};
        return through(input.contiguous(), links);
    };
    const Tensor keys_and_values = part(1, chain->input);
    return {part(0, chain->input.source().at(rows)), keys_and_values};
}

}  // namespace

States Pass::attend(const States& qkv, Heads heads) const {
    if (Interceptor* interceptor = context_->interceptor) {
        return interceptor->attend(qkv.tensor().contiguous(), context_->batch, heads,
                                   context_->placing(heads));
    }
    ++qkv.source().uses;
    return deferred([context = context_, qkv, heads](const Tensor& rows) {
        const Placing placing = context->placing(heads);
        const States::Source& source = qkv.source();
        if (!rows.defined() && source.per_word && !source.all.defined()) {
            return attend_by_word(source.per_word->table().contiguous(), context->batch, heads,
                                  placing, context->distinct);
        }
        if (!rows.defined()) {
            return attend_at_tokens(qkv.tensor().contiguous(), context->batch, heads, placing,
                                    context->distinct);
        }
        const auto [queries, keys_and_values] = queries_apart(qkv, heads, rows);
        return attend_at_readouts(queries, keys_and_values, context->batch, heads, placing,
                                  context->distinct);
    });
}

Tensor Pass::Context::across(const Tensor& x, const Operation& operation) const {
    return distinct.pick(operation(distinct.spread(x.contiguous()), batch));
}

Tensor Pass::Context::recurrence(const Tensor& x, const Operation& operation,
                                 const std::function<reference::Steps()>& steps) const {
    if (interceptor == nullptr) return across(x, operation);
    return interceptor->recur(x, steps(), [&] { return across(x, operation); });
}

Tensor Pass::across(const Tensor& x, const Operation& operation) const {
    if (context_->interceptor != nullptr) context_->interceptor->note_unknown_operation();
    return context_->across(x, operation);
}

States Pass::convolve(const States& x, const Tensor& weight) const {
    if (!weight.defined()) return x;
    return context_->across(x, [&](const Tensor& tokens, const Batch& batch) {
        Interceptor* interceptor = context_->interceptor;
        return interceptor != nullptr ? interceptor->convolve(tokens, weight, batch)
                                      : short_convolution(tokens, weight, batch);
    });
}

Tensor Pass::scan(const Tensor& decay, const Tensor& input) const {
    const Tensor decays = decay.expand_as(input).contiguous();
    const auto at_once = [&] {
        return context_->across(input, [&](const Tensor& tokens, const Batch& batch) {
            return nn::scan(context_->distinct.spread(decays), tokens, batch);
        });
    };
    if (context_->interceptor == nullptr) return at_once();
    return context_->interceptor->recur(at::stack({decays, input}, 1),
                                        reference::scan_steps(input.size(1)), at_once);
}

Tensor Pass::recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell) const {
    return context_->recurrence(
        input,
        [&](const Tensor& tokens, const Batch& batch) {
            return nn::recur(tokens, state_shape, batch, cell);
        },
        [&] { return reference::Steps{state_shape.vec(), cell}; });
}

States Pass::tap(std::string_view name, const States& x) const {
    return context_->interceptor != nullptr ? States(context_->interceptor->tap(name, x)) : x;
}

States Pass::dropout(const States& x) const {
    return context_->dropout > 0 ? States(at::dropout(x, context_->dropout, true)) : x;
}

Tensor Pass::positions() const { return context_->distinct.pick(context_->batch.positions); }

}  // namespace tomnn::nn
