#include "tomnn/nn/experts.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

namespace tomnn::nn {
namespace {

struct Routing {
    Routing(const Experts& layer, const Tensor& x)
        : probabilities(layer.router(x).tensor().softmax(1, at::kFloat)) {
        std::tie(weights, chosen) = probabilities.topk(layer.active, 1);
        if (layer.active > 1) weights = weights / weights.sum(1, true);
    }

    Tensor probabilities;    // [tokens, experts]
    Tensor weights, chosen;  // [tokens, active]
};

/// On a GPU it waits once, for the number of tokens of each expert.
Tensor through_experts(const Experts& layer, const Tensor& x) {
    const Routing routing(layer, x);
    const Tensor chosen = routing.chosen.flatten();
    const Tensor order = chosen.argsort(/*stable=*/true, 0);
    const Tensor counts = chosen.bincount({}, std::ssize(layer.experts)).cpu();
    std::vector<Tensor> parts =
        gather(x, order.floor_divide(layer.active))
            .split_with_sizes({counts.const_data_ptr<std::int64_t>(), layer.experts.size()});
    for (std::size_t expert = 0; expert < parts.size(); ++expert)
        parts[expert] = (*layer.experts[expert])(parts[expert]);
    const Tensor outputs = gather(at::cat(parts), order.argsort()).unflatten(0, {-1, layer.active});
    return (outputs * routing.weights.unsqueeze(2)).sum(1);
}

}  // namespace

Experts::Experts(const ModelSetup& setup, std::int64_t count, std::int64_t active, double balance)
    : FeedForward(setup),
      active(active),
      balance(balance),
      router(add<Linear>("router", shape.width, count)) {
    for (std::int64_t expert = 0; expert < count; ++expert) {
        experts.push_back(
            &add<SwiGlu>(fmt::format("expert{}", expert), shape.width, shape.feed_forward));
    }
}

States Experts::forward(const States& x, const Pass& pass) {
    if (is_training()) {
        const Routing routing(*this, x);
        const Tensor shares =
            pass.mean(at::zeros_like(routing.probabilities)
                          .scatter_(1, routing.chosen, 1.0 / static_cast<double>(active)));
        const Tensor loss = shares.dot(pass.mean(routing.probabilities)) * std::ssize(experts);
        if (balance > 0) pass.add_loss(balance * loss);
        pass.log("expert_balance", loss);
        pass.log("busiest_expert", shares.max());
    }
    return per_token(x, [this](const Tensor& tokens) { return through_experts(*this, tokens); });
}

}  // namespace tomnn::nn
