#include "sweep/memory.hpp"

#include <fmt/format.h>

#include "system/files.hpp"
#include "system/limits.hpp"

namespace tomnn::host {
namespace {

constexpr double gib = 1 << 30;

// A plan counts what the fused kernels keep. The plain operations of a GPU keep this many times as
// much, as tests/unit/gpu_path_test.cpp measures.
constexpr double plain_fp32 = 1.3, plain_bf16 = 0.78;
constexpr double cuda_context = 0.6 * gib;

bool has_fused_kernels(const Gpu* gpu) {
    return gpu == nullptr && environment_variable("TOMNN_KERNELS") != "libtorch";
}

}  // namespace

double memory_needed(const RunSpec& spec, const Plan& plan, const Gpu* gpu, int ranks) {
    if (has_fused_kernels(gpu))
        return plan.weight_bytes + (plan.activation_bytes + plan.logit_bytes) / ranks;
    const bool bf16 = gpu != nullptr && gpu->has_bf16() && spec.train.precision != "fp32";
    const double copies_in_bf16 = bf16 ? 2 * static_cast<double>(plan.parameters) : 0;
    return plan.weight_bytes + copies_in_bf16 +
           ((bf16 ? plain_bf16 : plain_fp32) * plan.activation_bytes + plan.plain_scratch_bytes +
            plan.logit_bytes) /
               ranks;
}

double scoring_memory(const Plan& plan, const Gpu* gpu) {
    if (has_fused_kernels(gpu)) return plan.weight_bytes + plan.scoring_bytes;
    return plan.weight_bytes + plain_fp32 * plan.scoring_bytes + plan.plain_scoring_scratch_bytes;
}

std::optional<std::string> memory_problem(const RunSpec& spec, const Plan& plan,
                                          std::span<const Gpu> devices, int jobs, int ranks) {
    const Gpu* gpu =
        devices.empty() ? nullptr : &*std::ranges::min_element(devices, {}, &Gpu::bytes);
    const double available = gpu != nullptr ? gpu->bytes : usable_memory();
    const double training = memory_needed(spec, plan, gpu, ranks);
    const double one =
        std::max(training, scoring_memory(plan, gpu)) + (gpu != nullptr ? cuda_context : 0);
    const int count = std::max(1, static_cast<int>(devices.size()));
    const int sharers = (jobs + count - 1) / count;
    const double needed = one * sharers;
    if (needed <= available) return std::nullopt;
    const bool too_large = plan.weight_bytes > available;
    const char* remedy = "raise train.accumulation, or set train.activation_checkpointing = true";
    const bool in_scoring = !too_large && scoring_memory(plan, gpu) > training;
    if (in_scoring) remedy = "lower evaluation.batch_tokens or evaluation.batch_size";
    if (one <= available) remedy = "run fewer at once";
    if (too_large) remedy = "make the model smaller, or use a larger machine";
    const Settings& batches = in_scoring ? spec.evaluation.given : spec.train.given;
    const Settings::Entry& blamed =
        too_large ? spec.model.settings.entries().at("plugin") : batches.entries().at("batch_size");
    return fmt::format(
        "{}: {} will not fit in memory: with {} parameters it needs about {:.1f} GiB, and "
        "this {} has {:.1f}; {}",
        blamed.origin, in_scoring ? "scoring" : "training", plan.parameters, needed / gib,
        gpu != nullptr ? "GPU" : "machine", available / gib, remedy);
}

}  // namespace tomnn::host
