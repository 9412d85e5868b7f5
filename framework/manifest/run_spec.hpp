#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "loader/loader.hpp"
#include "manifest/host_options.hpp"
#include "manifest/manifest.hpp"

namespace tomnn::host {

/// A plugin with its settings, which also hold the key "plugin".
struct Component {
    const Plugin* plugin = nullptr;
    Settings settings;
    /// Of a mixture: its tasks, whose settings have the tables tasks.NAME.
    std::vector<Component> tasks = {};
    double weight = 1;  ///< of a task in a mixture

    /// Of a task in a mixture.
    std::string name() const { return settings.table().substr(settings.table().find('.') + 1); }
    /// The tasks of a mixture, or else this.
    std::span<const Component> leaves() const {
        return tasks.empty() ? std::span(this, 1) : std::span(tasks);
    }
};

/// The twin, or the glob of twins, that the task reads with a `path` of `option`; empty if none.
std::string twin_for(const Option& option, const Settings& settings, const std::string& path);

/// What stands for [[tasks]] where a task's plugin would.
Component mixture_of(std::vector<Component> tasks, const std::string& origin);
/// Whether the key is of [task] or of [[tasks]].
bool is_task_key(std::string_view key);

/// A text that is the same only for the same plugin with the same values.
std::string signature_of(const Component& component);

inline const std::string start_key = "train.start_from";

/// How the keys of a fingerprint end that hold a Plugin::build, as in "task.plugin_build".
inline constexpr std::string_view build_ending = ".plugin_build";

/// Of new runs. A stored run keeps the version of the built-in tasks' data that it began with.
inline constexpr std::int64_t newest_data_version = 4;

/// What a stored run must go on doing, although a later release has corrected it. The defaults are
/// those of a new run, and store/migrate.hpp gives those of an old one.
struct Behaviour {
    std::int64_t data_version = newest_data_version;
    std::int64_t arithmetic_version = 2;  ///< see ModelSize
    bool unicode_word_breaks = true;
    bool line_break_tokens = true;
    bool validates_fair_questions_only = true;  ///< or else an unfair one counts as wrong
    bool files_give_the_same_words = true;      ///< as when the run began
};

/// Everything that defines one run, checked and with defaults filled in.
struct RunSpec : HostOptions {
    Component task, model;
    std::vector<Component> evaluators;
    std::optional<Settings> sizing;  ///< see sizing_options()
    Behaviour behaviour;
    /// By key, a warning on each option that the manifest sets for another model than this one.
    std::map<std::string, std::string> left_out;
    /// Of a later stage: the place in the sweep of the run before it, and what stands for that in
    /// the fingerprint.
    std::optional<std::size_t> after;
    std::string lineage;

    /// model.parameters; 0 for a model that is left as it is.
    std::int64_t wanted_parameters() const { return sizing ? sizing->integer("parameters") : 0; }
    /// The tasks, the model and the evaluators.
    std::vector<const Component*> components() const {
        std::vector<const Component*> parts;
        for (const Component& one : task.leaves()) parts.push_back(&one);
        parts.push_back(&model);
        for (const Component& evaluator : evaluators) parts.push_back(&evaluator);
        return parts;
    }
    /// Sets train.start_from.
    void start_from(const std::string& path);
    std::uint64_t seed() const { return top.seed; }
    /// The seed of one purpose: "data", "weights", "order", ...
    std::uint64_t seed_for(std::string_view purpose) const {
        return Random(seed()).stream(purpose).next();
    }
};

/// A manifest that gives this run again.
std::string resolved_toml(const RunSpec& spec);

/// Each key with its value as TOML. An evaluator's keys are evaluators.<name>.<option>.
using Description = std::map<std::string, std::string>;
Description describe(const RunSpec& spec);
/// One value of that.
std::string described(const Option& option, const Value& value);

/// What two runs must share to be the same experiment: describe(), with each data file's
/// checksum in place of its path, with the builds of the user's own plugins, and without the places
/// that plugins were found in.
Description fingerprint(const RunSpec& spec);

/// Such as "train.steps", or "seed" in the table "".
std::string key_in(const std::string& table, const std::string& name);

/// The default of each option, by the keys of describe().
Description defaults_of(const RunSpec& spec);

/// How a fingerprint's text for a data file starts; its checksum follows.
inline constexpr std::string_view checksum_mark = "a file with checksum ";

/// Whether a key, other than the task's, has a part in what weights a run ends with.
bool shapes_weights(const std::string& key);

/// An InputError if a data file is no longer what it was when this process first read it.
void require_unchanged_files(const RunSpec& spec);

/// A TOML value for a label: a string loses its quotes.
std::string unquoted(const std::string& toml);

}  // namespace tomnn::host
