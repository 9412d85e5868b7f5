#include "compare.hpp"

#include <ATen/ATen.h>

#include "rig.hpp"

namespace tomnn::bench {
namespace {

using nn::Tensor;

struct FirstStep {
    Tensor logits;  // in fp32, as scoring has them
    double loss = 0;
    host::NamedTensors gradients;
    std::string device, precision;
};

FirstStep first_step(const Rig& rig) {
    host::Stepper stepper(rig.training);
    const std::vector<host::LabelledBatch> batches = stepper.batches(0);
    FirstStep step;
    std::vector<Tensor> logits;
    for (const host::LabelledBatch& part : batches) {
        const at::NoGradGuard no_gradient;
        logits.push_back(rig.network.logits(part.batch).cpu());
    }
    step.logits = at::cat(logits);
    step.loss = stepper.accumulate(batches).item<double>();
    for (const auto& [name, weight] : rig.network.trainable()) {
        if (weight.grad().defined())
            step.gradients[name] = weight.grad().flatten().to(at::kCPU, at::kDouble);
    }
    step.device = host::name_of(rig.network.device());
    step.precision = stepper.used_bf16() ? "bf16" : "fp32";
    return step;
}

}  // namespace

host::Json compare_steps(const std::string& manifest, const std::vector<std::string>& exact,
                         const std::vector<std::string>& changes) {
    const FirstStep expected = first_step(Rig(manifest, exact));
    std::vector<std::string> changed = exact;
    changed.insert(changed.end(), changes.begin(), changes.end());
    const Rig rig(manifest, changed);
    std::optional<nn::GpuRehearsal> rehearsal;
    if (rig.network.device().is_cpu()) rehearsal.emplace();
    FirstStep actual = first_step(rig);

    double squares = 0, errors = 0, worst = 0;
    for (const auto& [name, gradient] : expected.gradients)
        squares += gradient.square().sum().item<double>();
    std::string worst_name;
    for (const auto& [name, gradient] : expected.gradients) {
        const Tensor other = actual.gradients[name];
        const auto error = (other.defined() ? other - gradient : gradient).norm().item<double>();
        errors += error * error;
        // A gradient that is zero but for rounding, as a key's bias has, is held to the others'
        // scale.
        const double share =
            error / std::max(gradient.norm().item<double>(), 1e-3 * std::sqrt(squares));
        if (share <= worst) continue;
        worst = share;
        worst_name = name;
    }
    return {{"device", actual.device},
            {"precision", actual.precision},
            {"logits", (actual.logits - expected.logits).abs().max().item<double>()},
            {"loss", std::abs(actual.loss - expected.loss)},
            {"gradient", std::sqrt(errors / squares)},
            {"worst_gradient", worst},
            {"worst_parameter", worst_name}};
}

}  // namespace tomnn::bench
