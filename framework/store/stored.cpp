#include "store/stored.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "store/migrate.hpp"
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

Component stored_task(const RunFolder& run) {
    Manifest manifest = stored_manifest(run, {});
    const Identity identity = run.read_identity();
    const auto gone = [](const std::string& file) { return !leads_somewhere(file); };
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

}  // namespace

RunSpec stored_spec(const RunFolder& run, const std::vector<std::string>& overrides) {
    const Manifest manifest = stored_manifest(run, overrides);
    if (!manifest.tune.empty())
        throw InputError("--set tune: evaluate trains nothing; tune with 'tomnn run'");
    if (!manifest.sweep.empty() || !manifest.stages.empty() || !manifest.variants.empty()) {
        throw InputError(fmt::format(
            "--set {}: evaluate scores the runs that there are; call it once for each setting",
            !manifest.sweep.empty()   ? "sweep"
            : manifest.stages.empty() ? "variants"
                                      : "stages"));
    }
    const auto retrains = [](const auto& item) {
        return shapes_weights(item.first) && item.second.origin.starts_with("--set ");
    };
    Manifest rest = manifest;
    std::erase_if(rest.keys, retrains);
    const Plugin& model = *resolve_model(rest).model.plugin;
    std::vector<std::string> free_keys{"task.*", "tasks", "evaluators", "evaluation.*",
                                       "train.device"};
    for (const std::string& name : model.test_time_options) free_keys.push_back("model." + name);
    const auto reject = [&](const std::string& key) {
        throw InputError(
            fmt::format("{}: {} belongs to the training; evaluate can set {}, model.plugin (to "
                        "where it has moved) and plugin_path",
                        manifest.keys.at(key).origin, key, fmt::join(free_keys, ", ")));
    };
    for (const auto& item : manifest.keys) {
        if (retrains(item) && std::ranges::count(free_keys, item.first) == 0) reject(item.first);
    }
    if (to_toml(model.name) != run.read_identity().fingerprint.at("model.plugin"))
        reject("model.plugin");
    RunSpec spec = resolve(manifest).runs.at(0);
    spec.behaviour = behaviour_of(run.read_identity().data_version);
    return spec;
}

RunSpec stored_model_spec(const RunFolder& run) {
    RunSpec spec = resolve_model(stored_manifest(run, {}));
    spec.behaviour = behaviour_of(run.read_identity().data_version);
    return spec;
}

StoredTask::StoredTask(const RunFolder& run, const RunSpec& spec)
    : component(stored_task(run)),
      data(component, spec.seed_for("data"), spec.behaviour.data_version,
           spec.vocabulary.sequences()) {}

}  // namespace tomnn::host
