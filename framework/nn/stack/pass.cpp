#include <ATen/ATen.h>

#include "nn/dropout.hpp"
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

Tensor one_number(const Tensor& value, const char* method) {
    TORCH_CHECK(value.defined() && value.numel() == 1, "pass.", method,
                " takes a tensor of one number");
    return value.reshape({}).to(at::kFloat);
}

}  // namespace

Placing StackPass::placing_for(Heads heads, const Locality& locality) const {
    const Tensor& bias = locality.bias;
    TORCH_CHECK(locality.window >= 0, "pass.attend: the window is ", locality.window,
                "; use 0 for none");
    TORCH_CHECK(
        !bias.defined() || (bias.dim() == 2 && bias.size(0) == heads.count && bias.size(1) > 0),
        "pass.attend: the bias is ", bias.sizes(), ", and must be [", heads.count, ", distances]");
    const std::array key{heads.count, heads.width, locality.window};
    if (!placings_.contains(key)) placings_[key] = placing_(heads);
    Placing placing = placings_.at(key);
    placing.locality = locality;
    return placing;
}

States StackPass::attend(const States& qkv, Heads heads, const Locality& locality) const {
    const Placing placing = placing_for(heads, locality);
    if (interceptor_ != nullptr) {
        return interceptor_->attend(qkv.tensor().contiguous(), batch_, heads, placing);
    }
    ++qkv.source().uses;
    return deferred([this, alive = shared_from_this(), qkv, heads, placing](const Tensor& rows) {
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

Tensor StackPass::recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell,
                        const Operation& at_once) const {
    return recurrence(
        input,
        [&](const Tensor& tokens, const Batch& batch) {
            return at_once ? at_once(tokens, batch) : nn::recur(tokens, state_shape, batch, cell);
        },
        [&] { return reference::Steps{state_shape.vec(), cell}; });
}

States StackPass::tap(std::string_view name, const States& x) const {
    return interceptor_ != nullptr ? States(interceptor_->tap(name, x)) : x;
}

States StackPass::dropout(const States& x) const {
    return dropout_ > 0 ? States(nn::dropout(x, dropout_)) : x;
}

Tensor StackPass::mean(const Tensor& x) const {
    return distinct_.spread(x.contiguous()).mean(0, false, at::kFloat);
}

void StackPass::add_loss(const Tensor& loss) const {
    const Tensor added = one_number(loss, "add_loss");
    loss_ = loss_.defined() ? loss_ + added : added;
}

void StackPass::log(std::string_view name, const Tensor& value) const {
    scalars_[std::string(name)].push_back(one_number(value, "log").detach());
}

}  // namespace tomnn::nn
