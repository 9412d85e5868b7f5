#include "sweep/devices.hpp"

#include <fmt/format.h>

#include "system/gpus.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

const std::string& gpu_obstacle() {
    static const std::string obstacle = [] {
        std::string found = "CUDA's driver is missing or finds none";
        if (gpus().empty()) return found;
        map_in_worker(
            "gpu", {Json::object()},
            [&](std::size_t /*item*/, const Answer& answer) {
                found = answer.failure.empty() ? answer.value.get<std::string>() : answer.failure;
            },
            Start::fresh);
        return found;
    }();
    return obstacle;
}

bool gains_from_gpu(const RunSpec& spec, const Plan& plan) {
    if (!spec.model.plugin->recipe.is_null()) return true;  // Python has none of our CPU kernels
    if (plan.parameters >= 1000000) return true;
    // Two cores do about 100 GFLOP/s. A step's launches take a GPU some 10 ms however small they
    // are, and CUDA takes seconds to start.
    return plan.flops >= 5e11 && plan.flops >= 1e9 * static_cast<double>(plan.steps);
}

bool wants_gpu(const RunSpec& spec, const Plan& plan) {
    const std::string& device = spec.train.device;
    return device == "cuda" || (device == "auto" && gains_from_gpu(spec, plan));
}

DeviceChoice choose_device(const RunSpec& spec, const Plan& plan) {
    const TrainOptions& train = spec.train;
    const bool wanted = wants_gpu(spec, plan);
    if (wanted && gpu_obstacle().empty()) return {true};
    if (train.device == "cuda") {
        train.given.reject("device", fmt::format(R"(needs a GPU, and {}. Or use "auto" or "cpu")",
                                                 gpu_obstacle()));
    }
    if (train.device == "cpu" || gpus().empty()) return {};
    const std::string cause =
        wanted
            ? gpu_obstacle()
            : R"(so small a run ends sooner on the CPU, and only train.device = "cuda" moves it)";
    return {false,
            fmt::format(
                R"(this machine's {} is not used: {}. With train.device = "cpu" this is not said)",
                gpus()[0].name, cause)};
}

}  // namespace tomnn::host
