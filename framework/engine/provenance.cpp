#include "engine/provenance.hpp"

#include <fmt/chrono.h>

#include "engine/hardware.hpp"
#include "host/relocation.hpp"

namespace tomnn::engine {
namespace {

std::string now() {
    return fmt::format("{:%FT%TZ}",
                       std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

}  // namespace

Provenance::Provenance(const host::RunSpec& spec, host::RunFolder folder, int threads, int ranks,
                       const std::string& device)
    : folder_(std::move(folder)) {
    host::Json plugins = host::Json::array();
    std::vector parts{&spec.task, &spec.model};
    for (const host::Component& evaluator : spec.evaluators) parts.push_back(&evaluator);
    for (const host::Component* part : parts) {
        const host::Plugin& plugin = *part->plugin;
        plugins.push_back({{"name", plugin.name},
                           {"kind", plugin.kind},
                           {"api", fmt::format("{}.{}", api_major, plugin.api_minor)},
                           {"file", plugin.file.string()},
                           {"checksum", host::checksum_of(plugin.file)}});
    }
    record_ = {{"version", version()},
               {"commit", commit()},
               {"format", host::folder_format},
               {"plugin_api", fmt::format("{}.{}", api_major, api_minor)},
               {"libtorch", libtorch_version()},
               {"compiler", __VERSION__},
               {"plugins", plugins},
               {"threads", threads},
               {"ranks", ranks},
               {"device", device},
               {"kernels", kernels_in_use()},
               {"started", now()}};
    record_["ways"] = host::ways_from(folder_);
    record_["identity"] = json_of(folder_.read_identity());  // in case run.json is lost
    // A damaged record of an earlier attempt is no reason not to train.
    if (host::Json before = host::read_json_or_empty(folder_.provenance()); !before.empty()) {
        record_["earlier_attempts"] = before.value("earlier_attempts", host::Json::array());
        for (const char* key : {"earlier_attempts", "ways", "identity"}) before.erase(key);
        record_["earlier_attempts"].push_back(before);
    }
    host::write_json(folder_.provenance(), record_);
}

void Provenance::stage_ended(const std::string& stage) {
    const auto start = std::exchange(since_, std::chrono::steady_clock::now());
    record_[stage + "_seconds"] = std::chrono::duration<double>(since_ - start).count();
}

void Provenance::finish(const std::string& precision) {
    if (!precision.empty()) record_["precision"] = precision;
    record_["finished"] = now();
    host::write_json(folder_.provenance(), record_);
}

}  // namespace tomnn::engine
