#include "manifest/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "manifest/card.hpp"
#include "manifest/external_model.hpp"
#include "manifest/stages.hpp"

namespace tomnn::host {
namespace {

constexpr std::size_t max_runs = 10000;

[[noreturn]] void refuse_size(const std::string& origin) {
    throw InputError(
        fmt::format("{}: the sweep has more than the limit of {} runs; divide it between manifests",
                    origin, max_runs));
}

bool names_plugins(const std::string& key) {
    return key.ends_with(".plugin") || key == "model.mixers";
}

void add_different(std::vector<Entry>& entries, const Entry& entry) {
    if (std::ranges::count(entries, entry.value, &Entry::value) == 0) entries.push_back(entry);
}

/// The checked axes of a manifest's sweep.
struct Grid {
    explicit Grid(const Manifest& manifest) {
        for (const Axis& axis : manifest.sweep) {
            for (const auto& [key, values] : axis) add_key(key, values);
            if (axis.empty()) continue;
            axes.push_back(&axis);
            points *= axis.begin()->second.size();
            if (points * std::max<std::size_t>(1, manifest.stages.size()) > max_runs)
                refuse_size(axis.begin()->second[0].origin);
        }
    }

    void add_key(const std::string& key, const std::vector<Entry>& values) {
        if (std::ranges::count(keys, key) > 0)
            throw InputError(fmt::format("{}: {} is in two axes of the sweep; keep it in one",
                                         values[0].origin, key));
        if (key == "name" || key == "plugin_path" || key == "stage" || key == "variant")
            throw InputError(fmt::format("{}: {} cannot be swept; set it once, at the top",
                                         values[0].origin, key));
        keys.push_back(key);
        if (!names_plugins(key)) return;
        for (const Entry& value : values) add_different(plugins[key], value);
    }

    /// The keys of `manifest` with the values of point `number`. The last axis moves fastest.
    Manifest at(const Manifest& manifest, std::size_t number) const {
        Manifest point{manifest.file, manifest.keys, {}, {}, manifest.replaced_plugins};
        std::size_t stride = points;
        for (const Axis* axis : axes) {
            stride /= axis->begin()->second.size();
            for (const auto& [key, values] : *axis) {
                if (key.ends_with(".plugin") && point.keys.contains(key))
                    point.replaced_plugins.emplace(key, point.keys[key]);
                point.keys[key] = values[number / stride % values.size()];
            }
        }
        return point;
    }

    /// Of the setting that `point` is a seed of.
    std::string name_of(const Manifest& point) const {
        std::map<std::string, std::string> values;
        const auto add = [&](const std::string& key) {
            if (key != "seed" && point.keys.contains(key))
                values[key] = to_toml(point.keys.at(key).value.value_or(false));
        };
        add("variant");
        std::ranges::for_each(keys, add);
        return fmt::format("{}", values);
    }

    std::vector<const Axis*> axes;
    std::vector<std::string> keys;
    Axis plugins;
    std::size_t points = 1;
};

/// Validation can only choose among values that leave its questions as they are.
void check_tuned(const Manifest& manifest, const Grid& grid) {
    for (const auto& [key, values] : manifest.tune) {
        const auto refuse = [&](const char* why) {
            throw InputError(fmt::format("{}: {} cannot be tuned{}", values[0].origin, key, why));
        };
        if (std::ranges::count(grid.keys, key) > 0) refuse(" and swept too; keep one");
        if (!(key.starts_with("train.") || key.starts_with("model.")) || names_plugins(key) ||
            key == "train.validation_questions" || key == start_key || key == "train.tuned")
            refuse("; [tune] takes options of the model and of its training, so sweep this one");
    }
}

/// model.parameters would undo a sweep of the option that it scales first.
void check_sized(const RunSpec& spec, const Manifest& manifest, const Grid& grid) {
    if (spec.wanted_parameters() == 0 || spec.sizing->texts("sized_by").empty()) return;
    const std::string key = "model." + spec.sizing->texts("sized_by")[0];
    if (std::ranges::count(grid.keys, key) == 0 && !manifest.tune.contains(key)) return;
    spec.sizing->reject(
        "parameters",
        fmt::format("sets {}, whose values would then be lost; take that out of model.sized_by",
                    key));
}

/// A description knows an evaluator, and a task of a mixture, by its name and not its number.
std::string described_key(const std::string& key, const RunSpec& spec) {
    for (std::size_t number = 0; number < spec.task.tasks.size(); ++number) {
        const std::string prefix = fmt::format("tasks.{}.", number);
        if (key.starts_with(prefix))
            return key_in(spec.task.tasks[number].settings.table(), key.substr(prefix.size()));
    }
    for (std::size_t number = 0; number < spec.evaluators.size(); ++number) {
        const std::string prefix = fmt::format("evaluators.{}.", number);
        if (key == prefix + "plugin") return "evaluators";
        if (key.starts_with(prefix))
            return fmt::format("evaluators.{}.{}", spec.evaluators[number].plugin->name,
                               key.substr(prefix.size()));
    }
    return key;
}

class SweepBuilder {
  public:
    /// `model` is null for the manifest's own.
    SweepBuilder(const Manifest& manifest, const Component* model, Choose choose = {})
        : model_(model), choose_(std::move(choose)) {
        for (const Manifest& variant : manifest.variants) {
            for (const auto& [key, entry] : variant.keys) {
                if (names_plugins(key)) add_different(others_.of_variants[key], entry);
            }
        }
        if (manifest.variants.empty()) add_runs(manifest);
        for (const Manifest& variant : manifest.variants) {
            add_key("variant");
            add_runs(variant);
        }
        for (const std::string& key : sweep.tuned) add_key(key);
        if (staged_) add_key("stage");
    }

    Sweep sweep;

  private:
    void add_key(const std::string& key) {
        if (key != "seed" && std::ranges::count(sweep.keys, key) == 0) sweep.keys.push_back(key);
    }

    void add_runs(const Manifest& manifest) {
        const Grid grid(manifest);
        check_stages(manifest, {grid.keys.begin(), grid.keys.end()});
        others_.swept = grid.plugins;
        staged_ = staged_ || !manifest.stages.empty();
        const std::size_t first = sweep.runs.size();
        check_tuned(manifest, grid);
        for (const auto& [key, values] : manifest.tune) {
            if (std::ranges::count(sweep.tuned, key) == 0) sweep.tuned.push_back(key);
        }
        for (std::size_t number = 0; number < grid.points; ++number)
            add_seed(manifest, grid, grid.at(manifest, number));
        if (sweep.runs.size() > max_runs) refuse_size(manifest.file.string());
        if (sweep.runs.size() == first) return;  // the variant was chosen twice
        for (const std::string& key : grid.keys) add_key(described_key(key, sweep.runs[first]));
    }

    void add_seed(const Manifest& manifest, const Grid& grid, const Manifest& point) {
        const auto [place, is_first] = settings_.emplace(grid.name_of(point), settings_.size());
        if (is_first)
            sweep.settings.push_back({place->first, {}, manifest.tune, resolve_tuning(point)});
        Setting& setting = sweep.settings[place->second];
        for (const Keys& values :
             choose_ ? choose_(setting, is_first) : std::vector{first_values(setting)}) {
            Manifest own = point;
            for (const auto& [key, entry] : values) own.keys[key] = entry;
            if (!setting.grid.empty()) own.keys["train.tuned"] = names_in(setting.grid);
            const std::size_t last = add_stages(manifest, grid, own);
            sweep.chains.push_back({setting.name, values, last});
            setting.seeds.push_back(sweep.runs[last].top.seed);
        }
    }

    static Entry names_in(const Axis& grid) {
        std::vector<std::string> names;
        for (const auto& [key, values] : grid) names.push_back(key);
        return {names, "a list of text", grid.begin()->second[0].origin, {}};
    }

    static Keys first_values(const Setting& setting) {
        Keys first;
        for (const auto& [key, values] : setting.grid) first[key] = values[0];
        return first;
    }

    /// Returns the place of the last.
    std::size_t add_stages(const Manifest& manifest, const Grid& grid, const Manifest& point) {
        std::optional<std::size_t> before;
        for (std::size_t stage = 0; stage < std::max<std::size_t>(1, manifest.stages.size());
             ++stage) {
            Manifest own = point;
            if (!manifest.stages.empty())
                own.keys = keys_of_stage(manifest, stage, point.keys, own.replaced_plugins);
            RunSpec spec = resolve_run(own, others_, model_);
            for (const std::string& key : grid.keys)
                spec.left_out.erase(key);  // an axis needs some value
            check_sized(spec, manifest, grid);
            if (before) {
                require_same_model(spec, fingerprint(sweep.runs[*before]),
                                   fmt::format("stage {}", stage));
                spec.after = before;
                spec.lineage = lineage_of(sweep.runs[*before]);
            }
            before = add_once(std::move(spec));
        }
        return *before;
    }

    /// Tables know a part without its folder, and would take two of one name for one.
    void require_distinct_names(const RunSpec& spec) {
        for (const Option& option : spec.model.plugin->options) {
            if (!option.names_parts) continue;
            const Value& value = spec.model.settings.entries().at(option.name).value;
            const std::string name =
                fmt::format("{} {} {}", spec.top.variant, option.name, described(option, value));
            const Value& first = parts_.emplace(name, value).first->second;
            if (first == value) continue;
            spec.model.settings.reject(
                option.name,
                fmt::format(
                    "differs only by its folder from {}; rename one, or give each a variant",
                    to_toml(first)));
        }
    }

    /// Returns the run's place. Points of a sweep may share their first stages.
    std::size_t add_once(RunSpec spec) {
        require_distinct_names(spec);
        const auto [place, added] =
            places_.emplace(hash_of(fmt::format("{}", fingerprint(spec))), sweep.runs.size());
        if (added) sweep.runs.push_back(std::move(spec));
        return place->second;
    }

    const Component* model_;
    Choose choose_;
    std::map<std::string, std::size_t> settings_;
    OtherPlugins others_;
    bool staged_ = false;
    std::map<std::string, Value> parts_;
    std::map<std::uint64_t, std::size_t> places_;
};

/// Drops [tune], and the keys for which `unwanted` holds.
template <class Unwanted>
void strip(Manifest& manifest, const Unwanted& unwanted) {
    const auto goes = [&](const auto& item) { return unwanted(item.first); };
    manifest.tune.clear();
    std::erase_if(manifest.keys, goes);
    for (Axis& axis : manifest.sweep) std::erase_if(axis, goes);
    for (Overrides& stage : manifest.stages) std::erase_if(stage.keys, goes);
}

void strip_for_external_model(Manifest& manifest) {
    manifest.stages.clear();
    strip(manifest, is_for_own_models);
    for (Axis& axis : manifest.sweep) axis.erase("train.device");  // the model is started once
}

/// Variants that differed only in their models now ask the same questions.
void drop_repeated_variants(Manifest& manifest, const Component& model) {
    std::set<std::vector<Description>> seen;
    std::erase_if(manifest.variants, [&](Manifest variant) {
        variant.keys.erase("variant");
        std::vector<Description> runs;
        std::ranges::transform(SweepBuilder(variant, &model).sweep.runs, std::back_inserter(runs),
                               fingerprint);
        return !seen.insert(std::move(runs)).second;
    });
    if (manifest.variants.size() != 1) return;
    manifest = Manifest(manifest.variants[0]);
    manifest.keys.erase("variant");
}

}  // namespace

Sweep resolve(const Manifest& manifest) {
    card_options(manifest);  // no run has them, so they are checked here
    return SweepBuilder(manifest, nullptr).sweep;
}

Sweep resolve(const Manifest& manifest, const Choose& choose) {
    return SweepBuilder(manifest, nullptr, choose).sweep;
}

Sweep resolve(Manifest manifest, const Component& model) {
    for (const auto& [key, entry] : manifest.keys) {
        if (!is_for_own_models(key) || !entry.origin.starts_with("--set ")) continue;
        throw InputError(fmt::format("{}: {} has no effect on an external model; leave it out",
                                     entry.origin, key));
    }
    strip_for_external_model(manifest);
    std::ranges::for_each(manifest.variants, strip_for_external_model);
    drop_repeated_variants(manifest, model);
    return SweepBuilder(manifest, &model).sweep;
}

RunSpec resolve_first_task(const Manifest& manifest) {
    Manifest first = manifest.variants.empty() ? manifest : manifest.variants[0];
    // The model and the evaluators are not loaded, since the questions do not depend on them.
    strip(first, [](const std::string& key) {
        return key.starts_with("model.") || key.starts_with("evaluators.");
    });
    const Component none = ExternalModelSpec{""}.component();
    const Sweep sweep = SweepBuilder(first, &none).sweep;
    return sweep.runs.at(sweep.chains.at(0).last_run);
}

}  // namespace tomnn::host
