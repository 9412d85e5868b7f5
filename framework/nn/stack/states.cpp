#include <ATen/ATen.h>

#include "nn/stack/source.hpp"
#include "tomnn/nn/layers.hpp"

namespace tomnn::nn {

Tensor States::Source::at(const Tensor& rows) {
    const at::AutoGradMode as_when_made(with_gradient);
    if (!all.defined() && !rows.defined()) {
        projection.reset();
        all = std::exchange(compute, {})(rows);
        version = all._version();
    }
    TORCH_CHECK(!all.defined() || all._version() == version,
                "a tensor was changed in place after a layer took or gave it; change a copy");
    if (!rows.defined()) return all;
    if (!at_readouts.defined()) at_readouts = all.defined() ? gather(all, rows) : compute(rows);
    return at_readouts;
}

States::States(Tensor values) : source_(std::make_shared<Source>()) {
    source_->version = values._version();
    source_->all = std::move(values);
}

Tensor States::tensor() const { return source_->at({}); }

States deferred(States::Source::Compute compute) {
    return States(std::make_shared<States::Source>(std::move(compute)));
}

States by_word(const PerWord& values) {
    const States result = deferred([values](const Tensor& rows) {
        return gather(values.table(), rows.defined() ? gather(values.words, rows) : values.words);
    });
    result.source().per_word = values;
    return result;
}

States per_token(const States& x, std::function<Tensor(const Tensor&)> function) {
    std::optional<PerWord> words = x.source().per_word;
    if (words) {
        words->table = [before = words->table, function,
                        with_gradient = at::GradMode::is_enabled()] {
            const Tensor input = before();
            const at::AutoGradMode as_when_made(with_gradient);
            return function(input);
        };
    }
    const States result = deferred([x, function = std::move(function)](const Tensor& rows) {
        return function(x.source().at(rows).contiguous());
    });
    result.source().per_word = words;
    return result;
}

// Only a product is worth the gather that follows work per word.
States projected(const Projection& projection) {
    const States result =
        per_token(projection.input, [weight = projection.weight, bias = projection.bias](
                                        const Tensor& x) { return linear(x, weight, bias); });
    if (result.source().per_word) return by_word(*result.source().per_word);
    result.source().projection = projection;
    return result;
}

// The right side is a branch, and is worked out first: it may need every token of the left.
States operator+(const States& left, const States& right) {
    if (left.source().projection && !right.source().projection) return right + left;
    return deferred([left, right](const Tensor& rows) {
        if (const std::optional<Projection> branch = right.source().projection;
            branch && right.source().with_gradient == at::GradMode::is_enabled()) {
            const Tensor input = branch->input.source().at(rows).contiguous();
            const Tensor residual = left.source().at(rows);
            if (residual.dim() == 2 && residual.size(1) == branch->weight.size(0)) {
                return linear(input, branch->weight,
                              branch->bias.defined() ? residual + branch->bias : residual);
            }
        }
        const Tensor branch = right.source().at(rows);
        return left.source().at(rows) + branch;
    });
}

States operator+(const States& left, const Tensor& right) {
    if (right.dim() >= 2 && right.size(0) != 1) return left + States(right);
    return per_token(left, [right](const Tensor& x) { return x + right; });
}

States gelu(const States& x) {
    return per_token(x, [](const Tensor& values) { return nn::gelu(values); });
}

States Linear::operator()(const States& x) const { return projected({x, weight, bias}); }

States RmsNorm::operator()(const States& x) const {
    return per_token(x, [this](const Tensor& values) { return forward(values); });
}

States SwiGlu::operator()(const States& x) const {
    return (*down)(per_token((*gate_up)(x), swiglu));
}

}  // namespace tomnn::nn
