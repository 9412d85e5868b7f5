#include <ATen/ATen.h>

#include "nn/stack/pass.hpp"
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

States StackPass::attend(const States& qkv, Heads heads) const {
    if (interceptor_ != nullptr) {
        return interceptor_->attend(qkv.tensor().contiguous(), batch_, heads, placing_(heads));
    }
    ++qkv.source().uses;
    return deferred([this, alive = shared_from_this(), qkv, heads](const Tensor& rows) {
        const Placing placing = placing_(heads);
        const States::Source& source = qkv.source();
        if (!rows.defined() && source.per_word && !source.all.defined()) {
            return attend_by_word(source.per_word->table().contiguous(), batch_, heads, placing,
                                  distinct_);
        }
        if (!rows.defined()) {
            return attend_at_tokens(qkv.tensor().contiguous(), batch_, heads, placing, distinct_);
        }
        const auto [queries, keys_and_values] = queries_apart(qkv, heads, rows);
        return attend_at_readouts(queries, keys_and_values, batch_, heads, placing, distinct_);
    });
}

Tensor StackPass::on_all_tokens(const Tensor& x, const Operation& operation) const {
    return distinct_.pick(operation(distinct_.spread(x.contiguous()), batch_));
}

Tensor StackPass::recurrence(const Tensor& x, const Operation& operation,
                             const std::function<reference::Steps()>& steps) const {
    if (interceptor_ == nullptr) return on_all_tokens(x, operation);
    return interceptor_->recur(x, steps(), [&] { return on_all_tokens(x, operation); });
}

Tensor StackPass::across(const Tensor& x, const Operation& operation) const {
    if (interceptor_ != nullptr) interceptor_->note_unknown_operation();
    return on_all_tokens(x, operation);
}

States StackPass::convolve(const States& x, const Tensor& weight) const {
    if (!weight.defined()) return x;
    return on_all_tokens(x, [&](const Tensor& tokens, const Batch& batch) {
        return interceptor_ != nullptr ? interceptor_->convolve(tokens, weight, batch)
                                       : short_convolution(tokens, weight, batch);
    });
}

Tensor StackPass::scan(const Tensor& decay, const Tensor& input) const {
    const Tensor decays = decay.expand_as(input).contiguous();
    const auto at_once = [&] {
        return on_all_tokens(input, [&](const Tensor& tokens, const Batch& batch) {
            return nn::scan(distinct_.spread(decays), tokens, batch);
        });
    };
    if (interceptor_ == nullptr) return at_once();
    return interceptor_->recur(at::stack({decays, input}, 1), reference::scan_steps(input.size(1)),
                               at_once);
}

Tensor StackPass::recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell) const {
    return recurrence(
        input,
        [&](const Tensor& tokens, const Batch& batch) {
            return nn::recur(tokens, state_shape, batch, cell);
        },
        [&] { return reference::Steps{state_shape.vec(), cell}; });
}

States StackPass::tap(std::string_view name, const States& x) const {
    return interceptor_ != nullptr ? States(interceptor_->tap(name, x)) : x;
}

States StackPass::dropout(const States& x) const {
    return dropout_ > 0 ? States(at::dropout(x, dropout_, true)) : x;
}

}  // namespace tomnn::nn
