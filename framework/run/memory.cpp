#include "run/memory.hpp"

#include <fmt/format.h>

#include "model/hardware.hpp"
#include "system/limits.hpp"

namespace tomnn::host {

std::optional<std::string> memory_problem(const RunSpec& spec, const Plan& plan, int jobs,
                                          int ranks) {
    const bool gpu = spec.train.device != "cpu" && gpu_memory() > 0;
    const double available = gpu ? gpu_memory() : usable_memory();
    const double activations =
        plan.activation_bytes / ranks / (gpu && spec.train.precision != "fp32" ? 2 : 1);
    const double needed = (plan.weight_bytes + activations) * (gpu ? 1 : jobs);
    if (needed <= available) return std::nullopt;
    const bool too_large = plan.weight_bytes > available;
    const char* remedy = "raise train.accumulation, or set train.activation_checkpointing = true";
    if (plan.weight_bytes + activations <= available) remedy = "run fewer at once";
    if (too_large) remedy = "make the model smaller, or use a larger machine";
    const Settings::Entry& blamed = too_large ? spec.model.settings.entries().at("plugin")
                                              : spec.train.given.entries().at("batch_size");
    constexpr double gib = 1 << 30;
    return fmt::format(
        "{}: training will not fit in memory: with {} parameters it needs about {:.1f} GiB, and "
        "this {} has {:.1f}; {}",
        blamed.origin, plan.parameters, needed / gib, gpu ? "GPU" : "machine", available / gib,
        remedy);
}

}  // namespace tomnn::host
