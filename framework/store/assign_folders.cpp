#include "store/assign_folders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "store/relocation.hpp"
#include "store/repair.hpp"

namespace tomnn::host {
namespace {

using KeyList = std::vector<std::string>;

/// The keys of both that differ, but for the seed and the builds.
KeyList changed_keys(const Description& old, const Description& now) {
    KeyList keys;
    for (const auto& [key, value] : now) {
        // Two plugins may each have an option of one name, with different defaults.
        const std::string plugin = key.substr(0, key.rfind('.')) + ".plugin";
        if (key != plugin && now.contains(plugin) && old.contains(plugin) &&
            now.at(plugin) != old.at(plugin)) {
            continue;
        }
        if (key == "seed" || key.ends_with(build_ending)) continue;
        if (old.contains(key) && old.at(key) != value) keys.push_back(key);
    }
    return keys;
}

/// Whether any plugin of `spec` whose table starts with `prefix` differs from the run's in this
/// way.
bool has_rebuild(const Identity& stored, const RunSpec& spec, Rebuild kind,
                 std::string_view prefix = "") {
    std::map<std::string, const Plugin*> plugins{{"model", spec.model.plugin}};
    for (const Component& task : spec.task.leaves()) plugins[task.settings.table()] = task.plugin;
    for (const Component& part : spec.evaluators)
        plugins["evaluators." + part.plugin->name] = part.plugin;
    return std::ranges::any_of(plugins, [&](const auto& item) {
        return item.first.starts_with(prefix) &&
               rebuild_since(stored, item.first, item.second->build) == kind;
    });
}

/// A stack with other mixers is another model, not an edit of the stored one.
bool has_other_parts(const Identity& stored, const Component& now) {
    return std::ranges::any_of(now.plugin->options, [&](const Option& option) {
        const auto then = stored.fingerprint.find(key_in(now.settings.table(), option.name));
        return option.names_parts && (now.plugin->build.empty() || !now.plugin->recipe.is_null()) &&
               then != stored.fingerprint.end() &&
               then->second != described(option, now.settings.entries().at(option.name).value);
    });
}

/// Two variants may differ in anything.
bool are_other_variants(const Identity& one, const Identity& other) {
    return !one.variant().empty() && !other.variant().empty() && one.variant() != other.variant();
}

std::string rebuilt_note(const fs::path& file) {
    return file.string() + " was missing or damaged, and is rebuilt";
}

struct ExistingRun {
    RunFolder folder;
    Identity identity;
    bool salvaged;  ///< its run.json was lost
};

class FolderAssignment {
  public:
    FolderAssignment(fs::path path, Purpose purpose, const std::vector<Identity>& identities)
        : path_(std::move(path)), purpose_(purpose), identities_(identities) {
        index_ = index_or_salvage(path_).value_or(Index{command_for(purpose), {}, {}});
        std::map<std::string, const Identity*> kinds;
        for (const Identity& identity : identities) kinds.emplace(identity.plugins(), &identity);
        Description build_by_name;
        for (const Identity& identity : identities) {
            for (const std::string key : {"task.plugin", "model.plugin"}) {
                const std::string& name = identity.fingerprint.at(key);
                const std::string build = identity.builds()[key + "_build"];
                if (build_by_name.emplace(name, build).first->second != build)
                    told_by_build_.insert(name);
            }
        }
        for (const std::string& name : std::exchange(index_.runs, {})) {
            const RunFolder folder = run_in(path_, name);
            bool salvaged = false;
            auto identity = identity_or_salvage(folder, salvaged);
            if (!identity) continue;
            for (const auto& [plugins, newer] : kinds) identity->complete_from(*newer);
            index_.runs.push_back(folder.name());
            existing_.push_back({folder, std::move(*identity), salvaged});
        }
    }

    /// Writes nothing.
    void check(const Sweep& sweep, const Verify& verify) {
        for (const std::string& key : sweep.keys) add_swept(key);
        std::map<std::string, const ExistingRun*> one_of_each;  // kind of run
        for (const ExistingRun& old : existing_) {
            one_of_each.emplace(
                fmt::format("{}{}{}{}", old.identity.variant(), old.identity.plugins(),
                            old.folder.finished(), old.identity.stage()),
                &old);
            if (purpose_ == Purpose::evaluation) sweep_over_trainings(old.identity);
            if (!index_intact_) recover_sweep(old.identity);
        }
        for (const Identity& now : identities_) {
            std::set<std::string> changed;
            for (const auto& [kind, old] : one_of_each) {
                if (are_other_variants(old->identity, now)) continue;
                if ((old->identity.stage() == 0) != (now.stage() == 0) &&
                    purpose_ == Purpose::training) {
                    refuse("one has [[stages]], and the other has none");
                }
                if (old->identity.stage() != now.stage()) continue;
                for (const std::string& key :
                     changed_keys(old->identity.fingerprint, now.fingerprint)) {
                    // What a stage starts from is compared at its own place, below.
                    if (is_swept(key) || may_change(key, *old) ||
                        (key == start_key && now.stage() > 1))
                        continue;
                    changed.insert(fmt::format("{} (was {}, now {})", key,
                                               old->identity.fingerprint.at(key),
                                               now.fingerprint.at(key)));
                }
            }
            if (changed.empty()) continue;
            const bool further =
                changed.size() == 1 && changed.begin()->starts_with("train.steps ");
            refuse(fmt::to_string(fmt::join(changed, "; ")),
                   further ? ", where train.start_from can train a finished run further" : "");
        }
        for (const std::string& key : index_.swept) refuse_edited_files(key);
        for (const ExistingRun& old : existing_) {
            refuse_edited_plugins(old, sweep);
            places_.emplace(place_of(old.identity), &old);
        }
        for (std::size_t at = 0; at < identities_.size(); ++at) {
            if (const ExistingRun* old = existing_run_for(identities_[at]))
                check_in_place(*old, identities_[at], sweep.runs[at], verify);
        }
    }

    std::vector<RunFolder> enter(const Sweep& sweep, const Tell& tell) {
        const bool index_lost = !existing_.empty() && !index_intact_;
        std::set<std::string> taken(index_.runs.begin(), index_.runs.end());
        std::vector<RunFolder> folders;
        for (const Identity& now : identities_) {
            const ExistingRun* old = existing_run_for(now);
            folders.push_back(old != nullptr ? old->folder : new_folder(now, taken));
        }
        const bool grown = index_.runs.size() > existing_.size();
        const bool retired = retire_outdated(sweep, tell);
        if (purpose_ == Purpose::training && grown &&
            identities_[0].data_version < newest_data_version) {
            tell(
                "An earlier tomnn began this folder, so its new runs get that release's data and "
                "arithmetic too. A new --out gets today's: see CHANGELOG.md");
        }
        if (index_lost) {
            put_first(folders);
            tell(rebuilt_note(index_file(path_)));
        }
        if (index_lost || existing_.empty() || grown || retired) {
            write_index(path_, index_);
        }
        for (const ExistingRun& old : existing_) {
            if (!old.salvaged) continue;
            write_json(old.folder.identity(), json_of(old.identity));
            tell(rebuilt_note(old.folder.identity()));
        }
        for (std::size_t at = 0; at < folders.size(); ++at) {
            RunSpec spec = sweep.runs[at];
            Identity identity = identities_[at];
            if (spec.after) {  // by a relative path, so that no file depends on where the folder is
                spec.start_from("../" + folders[*spec.after].name());
                identity.settings[start_key] = to_toml(spec.train.start_from);
            }
            record(folders[at], spec, std::move(identity), tell);
        }
        return folders;
    }

  private:
    bool is_swept(const std::string& key) const {
        return std::ranges::count(index_.swept, key) > 0;
    }
    void add_swept(const std::string& key) {
        if (!is_swept(key)) index_.swept.push_back(key);
    }

    [[noreturn]] void refuse(const std::string& cause, std::string_view hint = "") const {
        throw InputError(
            fmt::format("{} holds runs of a different manifest: {}. Undo the change, or choose "
                        "another folder with --out{}",
                        path_.string(), cause, hint));
    }

    /// Evaluations of differently trained runs stand side by side, as the settings of a sweep do.
    void sweep_over_trainings(const Identity& old) {
        for (const Identity& now : identities_) {
            if (are_other_variants(old, now)) {
                add_swept("variant");
                continue;
            }
            for (const std::string& key : changed_keys(old.fingerprint, now.fingerprint)) {
                if (key.starts_with(trained_prefix)) add_swept(key);
            }
        }
    }

    /// The swept keys of a lost index show in how its runs differ.
    void recover_sweep(const Identity& old) {
        const auto peer = std::ranges::find_if(existing_, [&](const ExistingRun& one) {
            return one.identity.stage() == old.stage() && one.identity.variant() == old.variant();
        });
        if (!old.variant().empty()) add_swept("variant");
        if (old.stage() > 0) add_swept("stage");
        for (const std::string& key : changed_keys(peer->identity.fingerprint, old.fingerprint)) {
            if (!key.starts_with("evaluat") && (key != start_key || old.stage() <= 1))
                add_swept(key);
        }
    }

    bool may_change(const std::string& key, const ExistingRun& old) const {
        if (purpose_ == Purpose::scoring) return key.starts_with("evaluat");
        return purpose_ == Purpose::training &&
               (key.starts_with("evaluators") ||
                (key.starts_with("evaluation.") && !old.folder.finished()));
    }

    static bool is_rescored(const ExistingRun& old, const Identity& now, const RunSpec& spec) {
        return !changed_keys(old.identity.fingerprint, now.fingerprint).empty() ||
               has_rebuild(old.identity, spec, Rebuild::edit, "evaluators.");
    }

    /// `old` has the seed and the swept values of `now`.
    void check_in_place(const ExistingRun& old, const Identity& now, const RunSpec& spec,
                        const Verify& verify) const {
        if (!old.folder.holds_work()) return;
        // Another variant may have the plugin that this run had.
        for (const Component* part : spec.components()) {
            if (part->plugin->kind != "evaluator" &&
                rebuild_since(old.identity, part->settings.table(), part->plugin->build) ==
                    Rebuild::edit)
                refuse_edit(old, *part->plugin);
        }
        if (purpose_ == Purpose::training && now.stage() > 1 &&
            old.identity.fingerprint.at(start_key) != now.fingerprint.at(start_key)) {
            refuse(
                fmt::format("a stage before {} has changed, and that run has the weights of the "
                            "old one",
                            old.folder.name()));
        }
        if (old.folder.finished() && is_rescored(old, now, spec) && purpose_ != Purpose::scoring &&
            !can_be_scored(old.folder)) {
            refuse(fmt::format("the evaluators differ, and {} has no weights left to score",
                               old.folder.name()));
        }
        if (verify && has_rebuild(old.identity, spec, Rebuild::upgrade)) verify(old.folder, spec);
    }

    /// A sweep may have several plugins of one name, of which one must be the run's.
    static void refuse_edited_plugins(const ExistingRun& old, const Sweep& sweep) {
        if (!old.folder.holds_work()) return;
        std::map<std::string, const Plugin*> edited;  // by table; null once one is the run's
        for (const RunSpec& spec : sweep.runs) {
            for (const Component* part : spec.components()) {
                const std::string& table = part->settings.table();
                const auto name = old.identity.fingerprint.find(table + ".plugin");
                if (name == old.identity.fingerprint.end() ||
                    unquoted(name->second) != part->plugin->name ||
                    has_other_parts(old.identity, *part))
                    continue;
                edited.emplace(table, part->plugin);
                if (rebuild_since(old.identity, table, part->plugin->build) != Rebuild::edit)
                    edited[table] = nullptr;
            }
        }
        for (const auto& [table, plugin] : edited) {
            if (plugin != nullptr) refuse_edit(old, *plugin);
        }
    }

    [[noreturn]] static void refuse_edit(const ExistingRun& old, const Plugin& edited) {
        throw InputError(fmt::format(
            "{} has changed since it made {}, so that run's results are not this code's. Choose "
            "another folder with --out, remove this one, or restore the earlier {}",
            edited.label, old.folder.path.string(),
            edited.sources.empty() ? "build" : "code, which is in that run's folder source"));
    }

    /// A swept file that was edited would pass for a new value, beside its stale self.
    void refuse_edited_files(const std::string& key) const {
        if (key.starts_with(trained_prefix)) return;
        std::map<std::string, std::string> in_use;
        for (const Identity& now : identities_) in_use.merge(now.files(key));
        for (const ExistingRun& old : existing_) {
            for (const auto& [stored, checksum] : old.identity.files(key)) {
                for (const std::string& file : whereabouts(old.folder, stored)) {
                    if (!in_use.contains(file) || in_use.at(file) == checksum) continue;
                    refuse(fmt::format("{} of {} has changed since {} read it", file, key,
                                       old.folder.name()));
                }
            }
        }
    }

    /// A run's place in the sweep is its seed and its swept values, and the weights that it scored.
    KeyList place_of(const Identity& identity) const {
        const Description& print = identity.fingerprint;
        KeyList place{print.at("seed"), identity.weights};
        for (const std::string& key : index_.swept) {
            place.push_back(print.contains(key) ? print.at(key) : "");
            const std::string build = key + "_build";
            if (told_by_build_.contains(place.back()) && print.contains(build))
                place.push_back(print.at(build));
        }
        return place;
    }

    /// Returns whether any run has left the index.
    bool retire_outdated(const Sweep& sweep, const Tell& tell) {
        if (sweep.tuned.empty()) return false;
        const auto without = [&](Identity identity, const KeyList& keys) {
            for (const std::string& key : keys) identity.fingerprint.erase(key);
            identity.fingerprint["seed"] = "";
            return place_of(identity);
        };
        std::set<KeyList> settings, choices;
        for (const Identity& now : identities_) {
            settings.insert(without(now, sweep.tuned));
            choices.insert(without(now, {}));
        }
        KeyList names;
        for (const ExistingRun& old : existing_) {
            if (settings.contains(without(old.identity, sweep.tuned)) &&
                !choices.contains(without(old.identity, {})))
                std::erase(index_.runs, names.emplace_back(old.folder.name()));
        }
        if (names.empty()) return false;
        tell(
            fmt::format("[tune] now chooses other values. These runs keep their folders, and leave "
                        "the results: {}",
                        fmt::join(names, ", ")));
        return true;
    }

    const ExistingRun* existing_run_for(const Identity& now) const {
        const auto found = places_.find(place_of(now));
        return found != places_.end() ? found->second : nullptr;
    }

    RunFolder new_folder(const Identity& now, std::set<std::string>& taken) {
        const std::string wanted = run_name(now.settings, index_.swept);
        std::string name = wanted;
        for (int number = 2; !taken.insert(name).second || run_in(path_, name).holds_work();
             ++number) {
            name = fmt::format("{}_{}", wanted, number);
        }
        index_.runs.push_back(name);
        return run_in(path_, name);
    }

    void put_first(const std::vector<RunFolder>& folders) {
        std::map<std::string, std::size_t> ranks;
        for (const RunFolder& folder : folders) ranks.emplace(folder.name(), ranks.size());
        std::ranges::stable_sort(index_.runs, {}, [&](const std::string& name) {
            return ranks.contains(name) ? ranks.at(name) : ranks.size();
        });
    }

    static void adopt_builds(const ExistingRun& old, const Identity& now, const Tell& tell) {
        Identity identity = old.identity;
        for (const auto& [key, build] : old.identity.builds()) identity.fingerprint.erase(key);
        identity.fingerprint.merge(now.builds());
        write_json(old.folder.identity(), json_of(identity));
        if (old.folder.holds_work())
            tell(old.folder.name() +
                 ": its plugins were rebuilt for this tomnn or have other packages, and it goes on "
                 "with those");
    }

    void record(const RunFolder& folder, const RunSpec& spec, Identity now,
                const Tell& tell) const {
        const ExistingRun* old = existing_run_for(now);
        if (old != nullptr && !is_rescored(*old, now, spec)) {
            if (old->identity.builds() != now.builds()) adopt_builds(*old, now, tell);
            if (resolved_is_whole(folder, old->identity)) return;
            write_file(folder.resolved(), resolved_toml(spec));
            return tell(rebuilt_note(folder.resolved()));
        }
        if (old != nullptr && purpose_ == Purpose::training)
            now.data_version = old->identity.data_version;
        if (old != nullptr && folder.finished()) {
            set_results_aside(folder);
            tell(folder.name() + ": the evaluators have changed, so it is scored again");
        }
        // Until a run begins it has nothing to lose, and from then on its provenance has a copy.
        const Sync sync = old != nullptr ? Sync::now : Sync::never;
        write_file(folder.resolved(), resolved_toml(spec), sync);
        write_json(folder.identity(), json_of(now), 2, sync);
    }

    fs::path path_;
    Purpose purpose_;
    const std::vector<Identity>& identities_;
    bool index_intact_ = index_is_intact(path_);
    Index index_;
    std::vector<ExistingRun> existing_;
    std::map<KeyList, const ExistingRun*> places_;
    std::set<std::string> told_by_build_;  // names that several plugins of the sweep have
};

}  // namespace

void check_folder(const OutputFolder& output, const Sweep& sweep,
                  const std::vector<Identity>& identities) {
    FolderAssignment(output.path(), output.purpose(), identities).check(sweep, {});
}

std::vector<RunFolder> assign_folders(const OutputFolder& output, const Sweep& sweep,
                                      const std::vector<Identity>& identities, const Tell& tell,
                                      const Verify& verify) {
    FolderAssignment assignment(output.path(), output.purpose(), identities);
    assignment.check(sweep, verify);
    return assignment.enter(sweep, tell);
}

}  // namespace tomnn::host
