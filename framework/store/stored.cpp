#include "store/stored.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/relocation.hpp"
#include "store/repair.hpp"

namespace tomnn::host {
namespace {

Manifest stored_manifest(const RunFolder& run, const std::vector<std::string>& overrides) {
    if (!resolved_is_whole(run, run.read_identity())) {
        throw DamagedFile(fmt::format("{} is missing, damaged or edited{}", run.resolved().string(),
                                      rebuild_advice));
    }
    return open_manifest(run.resolved(), overrides);
}

}  // namespace

RunSpec stored_spec(const RunFolder& run, const std::vector<std::string>& overrides) {
    const Manifest manifest = stored_manifest(run, overrides);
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
        if (shapes_weights(key) && entry.origin.starts_with("--set ")) reject(key, entry);
    }
    RunSpec spec = std::move(resolve(manifest).runs.at(0));
    if (describe(spec).at("model.plugin") != run.read_identity().fingerprint.at("model.plugin")) {
        reject("model.plugin", manifest.keys.at("model.plugin"));
    }
    return spec;
}

RunSpec stored_model_spec(const RunFolder& run) {
    const Manifest manifest = stored_manifest(run, {});
    run.require_weights();
    return resolve_model(manifest);
}

Component stored_task(const RunFolder& run) {
    Manifest manifest = stored_manifest(run, {});
    const Identity identity = run.read_identity();
    const auto gone = [](const std::string& file) { return !fs::exists(file); };
    for (auto& [key, entry] : manifest.keys) {
        if (!entry.value || identity.files(key).empty()) continue;
        if (auto* one = std::get_if<std::string>(&*entry.value); one != nullptr && gone(*one)) {
            one->clear();
        }
        if (auto* many = std::get_if<std::vector<std::string>>(&*entry.value)) {
            std::erase_if(*many, gone);
        }
    }
    return resolve_task(manifest);
}

}  // namespace tomnn::host
