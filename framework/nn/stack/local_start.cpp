// Starts a model as an induction circuit that reaches one token back for each head: see
// docs/models.md.

#include <ATen/ATen.h>

#include <cmath>

#include "nn/cost.hpp"
#include "nn/stack/body.hpp"
#include "tomnn/nn/mixers.hpp"
#include "tomnn/remarks.hpp"

namespace tomnn::nn {
namespace {

/// The weights of a block's attention, as [heads, head width, width].
struct Matching {
    explicit Matching(const Attention& attention)
        : heads(attention.heads),
          queries(attention.qkv.weight.unflatten(0, {-1, heads.width}).narrow(0, 0, heads.count)),
          keys(attention.qkv.weight.unflatten(0, {-1, heads.width})
                   .narrow(0, heads.count, heads.kv_count)) {}
    Tensor key_of(std::int64_t head) const { return keys[head / (heads.count / heads.kv_count)]; }

    Heads heads;
    Tensor queries, keys;
};

std::optional<Matching> attention_in(const Weights& weights, std::size_t layer) {
    if (layer >= weights.blocks.size()) return std::nullopt;
    for (const auto& module : weights.blocks[layer]->modules()) {
        if (const auto* attention = module->as<Attention>()) return Matching(*attention);
    }
    return std::nullopt;
}

/// Head h starts on the token h + 1 places back. The query carries the offset, since heads may
/// share a key.
void aim_by_rotation(const Matching& first, Tensor embedding, double base) {
    constexpr double constant_share = 0.7;
    constexpr double sharpness = 6;
    const double root_width = std::sqrt(static_cast<double>(embedding.size(1)));
    // Channel 0 is the same for every token, so that a head can attend by position alone.
    embedding.select(1, 0).zero_();
    embedding *= root_width / embedding.norm(2, 1, true);
    embedding.select(1, 0).fill_(constant_share * root_width);
    embedding *= 0.25;

    const double gain = sharpness * std::hypot(1.0, constant_share) / (constant_share * root_width);
    const std::int64_t pairs = first.heads.width / 2;
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const double frequency =
            std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
        if (frequency <= 0.05) break;
        for (std::int64_t head = 0; head < first.heads.count; ++head) {
            const double angle = static_cast<double>(head + 1) * frequency;
            first.queries[head][pair][0] = gain * std::cos(angle);
            first.queries[head][pair + pairs][0] = -gain * std::sin(angle);
            first.key_of(head)[pair][0] = gain;
        }
    }
}

/// The same, with the waves that rotation supplies written into the first channels of the position
/// table.
void aim_by_table(const Matching& first, const Weights& weights, std::int64_t waves) {
    // Words of unequal length or mean would scale the waves unequally, through the norm.
    const std::int64_t channels = weights.embedding.size(1) - 2 * waves;
    Tensor words = weights.embedding.narrow(1, 2 * waves, channels);
    words -= words.mean(1, true);
    words *= 0.5 * std::sqrt(static_cast<double>(channels)) / words.norm(2, 1, true);
    weights.embedding.narrow(1, 0, 2 * waves).zero_();
    weights.positions.zero_();

    // At half of this, training can move a head off its token before the next layer has used it.
    constexpr double gain = 6;
    const Tensor place = at::arange(weights.positions.size(0), at::kFloat);
    for (std::int64_t wave = 0; wave < waves; ++wave) {
        const double frequency = std::pow(0.316, static_cast<double>(wave));
        weights.positions.select(1, 2 * wave).copy_((place * frequency).cos());
        weights.positions.select(1, 2 * wave + 1).copy_((place * frequency).sin());
        const auto square = [&](const Tensor& head) {
            return head.narrow(0, 2 * wave, 2).narrow(1, 2 * wave, 2);
        };
        for (std::int64_t head = 0; head < first.heads.count; ++head) {
            const double angle = static_cast<double>(head + 1) * frequency;
            const Tensor turn =
                at::tensor({std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle)});
            square(first.queries[head]).copy_(gain * turn.view({2, 2}));
            square(first.key_of(head)).copy_(gain * at::eye(2));
        }
    }
}

}  // namespace

void start_locally(const Weights& weights, double rotary_base, const Settings& settings) {
    const at::NoGradGuard no_gradient;
    const std::optional<Matching> first = attention_in(weights, 0);
    const std::optional<Matching> second = attention_in(weights, 1);
    const std::int64_t waves =
        first && weights.positions.defined()
            ? std::min<std::int64_t>({4, first->heads.width / 2, weights.embedding.size(1) / 4})
            : 0;
    const bool aims = first && (rotary_base > 0 || waves > 0);
    if (!aims && !second) {
        remark(settings, "initialization",
               "gives the weights of \"kaiming_uniform\" here: it needs attention with rotary or "
               "learned positions in the first block, or attention in the second");
    } else if (first && !aims) {
        remark(settings, "initialization",
               "is honoured in the second block only: the first needs rotary or learned positions, "
               "to start on nearby tokens");
    }
    if (sketching()) return;

    if (aims) {
        first->queries.zero_();
        first->keys.zero_();
        if (waves > 0) {
            aim_by_table(*first, weights, waves);
        } else {
            aim_by_rotation(*first, weights.embedding, rotary_base);
        }
    }
    if (!second) return;
    second->keys.narrow(2, 0, 2 * waves)
        .zero_();  // it matches like with like, wherever that stands
    for (std::int64_t head = 0; head < second->heads.count; ++head)
        second->queries[head].copy_(second->key_of(head));
}

}  // namespace tomnn::nn
