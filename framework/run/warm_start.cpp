#include "run/warm_start.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "manifest/stages.hpp"
#include "model/loaded_model.hpp"
#include "model/tensor_file.hpp"
#include "store/stored.hpp"

namespace tomnn::host {

std::optional<WarmStart> WarmStart::of(const RunSpec& spec) {
    if (spec.train.start_from.empty()) return std::nullopt;
    std::optional<WarmStart> start;
    try {
        start = WarmStart(CheckpointRef(spec.train.start_from));
    } catch (const InputError& error) {
        spec.train.given.reject("start_from", fmt::format("gives no weights: {}", error.what()));
    }
    Identity earlier = start->saved_.run.read_identity();
    earlier.complete_from(identity_of(spec));
    require_same_model(spec, earlier.fingerprint, start->saved_.run.path.string());
    return start;
}

void WarmStart::copy_weights(const RunSpec& spec, const LoadedModel& model,
                             const Listener& listener) const {
    RunSpec then = spec;
    // The only option that may differ and shapes a weight.
    if (const Settings earlier = stored_model_spec(saved_.run).model.settings;
        earlier.entries().contains("positions")) {
        then.model.settings.set("positions", earlier.entries().at("positions").value);
    }
    const NamedTensors old = LoadedModel(then, vocab_.size, at::kCPU).state();
    load_weights(saved_.file, old, listener);
    const at::NoGradGuard no_gradient;
    for (const auto& [name, tensor] : model.state()) {
        if (!old.contains(name))
            spec.train.given.reject("start_from", fmt::format("has no weights for {}", name));
        Tensor to = tensor, from = old.at(name);
        for (std::int64_t dimension = 0; dimension < to.dim(); ++dimension) {
            const std::int64_t both = std::min(to.size(dimension), from.size(dimension));
            to = to.narrow(dimension, 0, both);
            from = from.narrow(dimension, 0, both);
        }
        to.copy_(from);
    }
    listener.note(
        fmt::format("starting from the weights of {}, after {} steps", saved_.run.name(), steps()));
}

Vocabulary run_vocabulary(const RunSpec& spec, const Dataset& data) {
    const Vocabulary own = vocabulary_of(spec, data);
    const auto start = WarmStart::of(spec);
    return start ? own.after(start->vocab().vocabulary) : own;
}

}  // namespace tomnn::host
