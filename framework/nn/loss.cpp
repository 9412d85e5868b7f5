#include "nn/loss.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "nn/fused.hpp"

namespace tomnn::nn {

Tensor cross_entropy(const Tensor& logits, const Tensor& targets, double divisor) {
    if (!fusable(logits) || !targets.is_contiguous())
        return at::cross_entropy_loss(logits, targets, {}, at::Reduction::Sum) / divisor;
    TORCH_CHECK(targets.numel() == logits.size(0), "cross_entropy: each row of ", logits.sizes(),
                " needs a target");
    for (const std::int64_t target : at::IntArrayRef(indices_of(targets), targets.numel()))
        TORCH_CHECK(target >= 0 && target < logits.size(1), "cross_entropy: no token ", target,
                    " in ", logits.sizes());
    std::vector<float> losses(logits.size(0));
    const Tensor to_logits = floats(logits.sizes()), loss = floats({});
    cpu::active()->cross_entropy(rows_of(logits), indices_of(targets),
                                 static_cast<float>(1 / divisor), losses.data(), out(to_logits));
    *out(loss) = static_cast<float>(std::accumulate(losses.begin(), losses.end(), 0.0) / divisor);
    return record(loss, {logits}, 0, [to_logits](const Tensor& gradient, const Tensors& /*saved*/) {
        return Tensors{*in(gradient) == 1 ? to_logits : to_logits * gradient};
    });
}

}  // namespace tomnn::nn
