#include "host/stored.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomnn::host {

RunSpec stored_spec(const RunFolder& run, const std::vector<std::string>& overrides) {
    run.read_identity();
    const Manifest manifest = load_manifest(run.resolved(), overrides);
    const auto reject = [](const std::string& key, const Entry& entry) {
        throw InputError(fmt::format(
            "{}: {} belongs to the training; evaluate can set task.*, evaluators, evaluation.*, "
            "train.device, model.plugin (to where it has moved) and plugin_path",
            entry.origin, key));
    };
    if (!manifest.sweep.empty()) {
        throw InputError("--set sweep: evaluate scores one run; call it once for each setting");
    }
    for (const auto& [key, entry] : manifest.keys) {
        const bool fixed = key == "seed" || key.starts_with("vocabulary.") ||
                           (key.starts_with("model.") && key != "model.plugin") ||
                           (key.starts_with("train.") && key != "train.device");
        if (fixed && entry.origin.starts_with("--set ")) reject(key, entry);
    }
    RunSpec spec = std::move(resolve(manifest).runs.at(0));
    if (describe(spec).at("model.plugin") !=
        run.read_identity().at("settings").value("model.plugin", "")) {
        reject("model.plugin", manifest.keys.at("model.plugin"));
    }
    return spec;
}

RunSpec stored_model_spec(const RunFolder& run) {
    run.read_identity();
    run.require_weights();
    return resolve_model(load_manifest(run.resolved(), {}));
}

}  // namespace tomnn::host
