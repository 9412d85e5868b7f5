#include <ATen/ATen.h>

#include "nn/stack/source.hpp"
#include "tomnn/nn/layers.hpp"

namespace tomnn::nn {
namespace {

using Source = States::Source;

/// Counts a use of x, and gives function(x) for each word if x depends on the word alone.
std::optional<PerWord> per_word_after(const States& x,
                                      const std::function<Tensor(const Tensor&)>& function) {
    ++x.source().uses;
    std::optional<PerWord> words = x.source().per_word;
    if (!words) return words;
    words->table = [before = words->table, function, with_gradient = at::GradMode::is_enabled()] {
        const Tensor input = before();
        const at::AutoGradMode as_when_made(with_gradient);
        return function(input);
    };
    return words;
}

States linked(const States& x, const Link& link) {
    const std::optional<PerWord> words =
        per_word_after(x, [link](const Tensor& table) { return through(table, {link}); });
    // Only a product is worth the gather that follows work per word.
    if (words && link.kind == Link::product) return by_word(*words);
    const auto source = std::make_shared<Source>();
    source->step = {x, {link}};
    source->per_word = words;
    return States(source);
}

bool ends_in_product(const States& x) {
    return x.source().step && x.source().step->links.back().kind == Link::product;
}

}  // namespace

Tensor States::Source::at(const Tensor& rows) {
    const at::AutoGradMode as_when_made(with_gradient);
    const auto make = [&] {
        const std::optional<Pending> chain = pending();
        return chain ? through(chain->input.source().at(rows).contiguous(), chain->links)
                     : compute(rows);
    };
    if (!all.defined() && !rows.defined()) {
        all = make();
        step.reset();
        compute = {};
        version = all._version();
    }
    TORCH_CHECK(!all.defined() || all._version() == version,
                "a tensor was changed in place after a layer took or gave it; change a copy");
    if (!rows.defined()) return all;
    if (!at_readouts.defined()) at_readouts = all.defined() ? gather(all, rows) : make();
    return at_readouts;
}

std::optional<Pending> States::Source::pending() const {
    if (!step || with_gradient != at::GradMode::is_enabled()) return std::nullopt;
    const Source& before = step->input.source();
    std::optional<Pending> longer = before.uses == 1 ? before.pending() : std::nullopt;
    if (!longer) return step;
    longer->links.insert(longer->links.end(), step->links.begin(), step->links.end());
    return longer;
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
    const std::optional<PerWord> words = per_word_after(x, function);
    const States result = deferred([x, function = std::move(function)](const Tensor& rows) {
        return function(x.source().at(rows).contiguous());
    });
    result.source().per_word = words;
    return result;
}

// The right side is a branch, and is worked out first: it may need every token of the left.
States operator+(const States& left, const States& right) {
    if (ends_in_product(left) && !ends_in_product(right)) return right + left;
    ++left.source().uses;
    ++right.source().uses;
    return deferred([left, right](const Tensor& rows) {
        const Source& branch = right.source();
        if (const auto pending = branch.uses == 1 ? branch.pending() : std::nullopt) {
            const Tensor input = pending->input.source().at(rows).contiguous();
            return through(input, pending->links, left.source().at(rows));
        }
        const Tensor added = right.source().at(rows);
        return left.source().at(rows) + added;
    });
}

States operator+(const States& left, const Tensor& right) {
    if (right.dim() >= 2 && right.size(0) != 1) return left + States(right);
    return per_token(left, [right](const Tensor& x) { return x + right; });
}

States gelu(const States& x) { return linked(x, {Link::gelu}); }

States Linear::operator()(const States& x) const {
    return linked(x, {Link::product, weight, bias});
}

States RmsNorm::operator()(const States& x) const { return linked(x, {Link::rms_norm, weight}); }

States SwiGlu::operator()(const States& x) const {
    return (*down)(linked((*gate_up)(x), {Link::swiglu}));
}

}  // namespace tomnn::nn
