#include "store/provenance.hpp"

#include <fmt/chrono.h>

#include "store/relocation.hpp"
#include "system/version.hpp"

namespace tomnn::host {
namespace {

std::string now() {
    return fmt::format("{:%FT%TZ}",
                       std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

/// In order; none if the record is damaged.
Json attempts_of(const RunFolder& run) {
    const Json last = read_json_or_empty(run.provenance());
    Json attempts = last.value("earlier_attempts", Json::array());
    if (!attempts.is_array()) return Json::array();
    attempts.push_back(last);
    return attempts;
}

}  // namespace

Provenance::Provenance(const RunSpec& spec, RunFolder folder, const HardwareInfo& hardware)
    : folder_(std::move(folder)) {
    Json plugins = Json::array();
    for (const Component* part : spec.components()) {
        const Plugin& plugin = *part->plugin;
        if (plugin.file.empty()) continue;  // an external model
        plugins.push_back({{"name", plugin.name},
                           {"kind", plugin.kind},
                           {"file", plugin.file.string()},
                           {"checksum", checksum_of(plugin.file)}});
        if (!plugin.recipe.is_null()) plugins.back()["build"] = plugin.build;
    }
    record_ = {{"version", version()},
               {"commit", commit()},
               {"format", folder_format},
               {"plugin_api", std::to_string(detail::plugin_abi)},
               {"libtorch", hardware.libtorch},
               {"compiler", __VERSION__},
               {"plugins", plugins},
               {"threads", hardware.threads},
               {"ranks", hardware.ranks},
               {"device", hardware.device},
               {"processor", hardware.processor},
               {"kernels", hardware.kernels},
               {"started", now()}};
    if (!hardware.gpu.empty()) record_["gpu"] = hardware.gpu;
    record_["ways"] = ways_from(folder_);
    record_["identity"] = json_of(folder_.read_identity());  // in case run.json is lost
    // A damaged record of an earlier attempt is no reason not to train.
    if (Json before = read_json_or_empty(folder_.provenance()); !before.empty()) {
        record_["earlier_attempts"] = before.value("earlier_attempts", Json::array());
        for (const char* key : {"earlier_attempts", "ways", "identity"}) before.erase(key);
        record_["earlier_attempts"].push_back(before);
    }
    save();
}

void Provenance::save() const { write_json(folder_.provenance(), record_); }

void Provenance::stage_ended(const std::string& stage) {
    const auto start = std::exchange(since_, std::chrono::steady_clock::now());
    record_[stage + "_seconds"] = std::chrono::duration<double>(since_ - start).count();
}

void Provenance::finish(const std::string& precision) {
    if (!precision.empty()) record_["precision"] = precision;
    record_["finished"] = now();
    save();
}

std::optional<double> training_seconds(const RunFolder& run) {
    const Json attempts = attempts_of(run);
    if (attempts.empty()) return std::nullopt;
    double seconds = 0;
    for (const Json& attempt : attempts) {
        if (!attempt.contains("training_seconds") || !attempt["training_seconds"].is_number())
            return std::nullopt;
        seconds += attempt["training_seconds"].get<double>();
        if (attempt.contains("finished")) break;  // any later one has only scored it
    }
    return seconds;
}

std::vector<std::string> over_attempts(const RunFolder& run, const std::string& key) {
    std::vector<std::string> values;
    for (const Json& attempt : attempts_of(run)) {
        if (!attempt.contains(key)) continue;
        std::string value =
            attempt[key].is_string() ? attempt[key].get<std::string>() : attempt[key].dump();
        if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
    }
    return values;
}

}  // namespace tomnn::host
