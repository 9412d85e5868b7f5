#pragma once

// run.json: what decides whether two runs are the same experiment.

#include <map>
#include <string>

#include "manifest/run_spec.hpp"
#include "system/json.hpp"

namespace tomnn::host {

/// In the identity of an evaluation, the task that the model was trained on has keys of its own,
/// as have the options that may change at test time.
inline constexpr std::string_view trained_prefix = "trained.";

struct Identity {
    Description settings, fingerprint;
    /// With these a reader can complete an older run's keys, and needs no plugin to do so.
    Description defaults = {};
    std::int64_t data_version = 1;
    std::string weights = {};  ///< of an evaluation: the checksum of the weights that it scored

    /// A key that this lacks is of an option newer than it, and so had its default. They are taken
    /// from `newer` wherever that has the same plugin.
    void complete_from(const Identity& newer);
    /// Makes this the identity of an evaluation of the run `trained`, whose model has the options
    /// `test_time`, at its checkpoint of `step` or at its end.
    void add_training(const Identity& trained, const std::vector<std::string>& test_time = {},
                      std::optional<std::int64_t> step = {});
    /// Its place among [[stages]], from 1; 0 without them.
    std::int64_t stage() const { return std::stoll(fingerprint.at("stage")); }
    /// Empty without [variants].
    std::string variant() const { return unquoted(fingerprint.at("variant")); }
    /// Whether it is of `tomnn score`.
    bool has_external_model() const;
    /// The plugins that it uses, as one text: identities that share it complete others alike.
    std::string plugins() const;
    /// Those keys of the fingerprint that end with `build_ending`.
    Description builds() const;
    /// The checksum of each data file of `key`, by its path.
    std::map<std::string, std::string> files(const std::string& key) const;
};

/// How a plugin differs from the one that a stored run had.
enum class Rebuild : std::uint8_t {
    none,
    upgrade,  ///< built for another tomnn or LibTorch, or run with other Python packages
    edit,
};
/// `table` is "task", "model" or "evaluators.NAME". `build` is a Plugin::build.
Rebuild rebuild_since(const Identity& stored, const std::string& table, const std::string& build);

Identity identity_of(const RunSpec& spec);

Json json_of(const Identity& identity);
/// Completed with the defaults of the host's own options. Throws Json::exception.
Identity identity_from(const Json& stored);

}  // namespace tomnn::host
