#include "report/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/card.hpp"
#include "store/migrate.hpp"
#include "store/provenance.hpp"
#include "store/training_record.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

void read_results(Run& run) {
    static_cast<host::Results&>(run) = host::Results::of(run.folder);
    run.finished = true;
    run.exhibits.clear();  // they are large, and the page reads the few that it shows
    if (const auto stats = run.training ? run.training : host::train_stats(run.folder)) {
        run.steps = stats->steps;
        run.validation_accuracy = stats->validation_accuracy;
    }
    if (run.validation_accuracy)
        run.mastered_at = steps_to_mastery(run.folder, run, run.steps, run.mastery());
    for (const auto& [evaluator, metric] : std::exchange(run.metrics, {}))
        run.rows.push_back({evaluator, metric.split, metric.slice, metric.name, metric.estimate});
}

Run load_run(const host::RunFolder& folder, const host::Index& index) {
    Run run{{}, folder, "", index.swept, folder.read_identity()};
    run.experiment = host::unquoted(run.identity.settings.at("name"));
    run.of_suite = is_suite(folder.output());
    if (index.command == "evaluate") add_training_from_above(folder, run.identity);
    for (const auto& [key, build] : run.identity.builds())  // for labels
        run.identity.settings[key] = host::unquoted(build).substr(0, 6);
    if (folder.finished()) {
        read_results(run);
        return run;
    }
    const host::Json vocabulary = host::read_json_or_empty(folder.vocabulary());
    if (vocabulary.value("earlier_steps", host::Json()).is_number_integer())
        run.earlier_steps = vocabulary["earlier_steps"];
    if (fs::exists(folder.failure()))
        run.failure = trim(host::MappedFile(folder.failure()).bytes());
    return run;
}

/// Gives older runs the options that only newer ones have, at their defaults.
void complete_identities(std::vector<Run>& runs) {
    std::map<std::pair<std::string, std::size_t>, host::Identity> kinds;
    for (const Run& run : runs) {
        kinds.try_emplace({run.identity.plugins(), run.identity.defaults.size()}, run.identity);
    }
    for (Run& run : runs) {
        for (const auto& [kind, newer] : kinds) run.identity.complete_from(newer);
    }
}

void find_units(std::vector<Run>& runs) {
    using Name = std::pair<std::string, std::string>;
    std::map<Name, std::vector<Estimate>> estimates;
    for (const Run& run : runs) {
        for (const Row& row : run.rows)
            estimates[{row.evaluator, row.metric}].push_back(row.estimate);
    }
    std::map<Name, Unit> units;
    for (const auto& [name, all] : estimates) units[name] = unit_of(name.first, name.second, all);
    for (const Run& run : runs) {
        for (const host::Explanation& explanation : run.explanations) {
            for (const auto& [metric, unit] : explanation.units)
                units[{explanation.evaluator, metric}] = unit;
        }
    }
    for (Run& run : runs) {
        for (Row& row : run.rows) row.unit = units.at({row.evaluator, row.metric});
    }
}

/// The shortest end of `path` that no other file of `checksums` has. Two states of one file get
/// the start of their checksums too.
std::string distinct_end(const std::string& path, const std::string& checksum,
                         const std::set<std::pair<std::string, std::string>>& checksums) {
    const auto is_shared = [&](std::string_view end) {
        return std::ranges::any_of(checksums, [&](const auto& other) {
            return other.first != path && other.second != checksum && other.first.ends_with(end);
        });
    };
    std::size_t slash = path.rfind('/');
    while (slash > 0 && slash != std::string::npos &&
           is_shared(std::string_view(path).substr(slash))) {
        slash = path.rfind('/', slash - 1);
    }
    const bool edited =
        std::ranges::count(checksums, path, [](const auto& file) { return file.first; }) > 1;
    return path.substr(slash + 1) + (edited ? "@" + checksum.substr(0, 6) : "");
}

void shorten_paths(std::vector<Run>& runs) {
    std::map<std::string, std::set<std::pair<std::string, std::string>>> files;  // by key
    for (const Run& run : runs) {
        for (const auto& [key, value] : run.identity.fingerprint) {
            for (const auto& file : run.identity.files(key)) files[key].insert(file);
        }
    }
    for (Run& run : runs) {
        for (const auto& [key, all] : files) {
            std::vector<std::string> ends;
            const auto own = run.identity.files(key);
            if (own.empty()) continue;
            for (const std::string& path :
                 host::texts_in(*host::parse_value(run.identity.settings.at(key)))) {
                ends.push_back(own.contains(path) ? distinct_end(path, own.at(path), all) : path);
            }
            run.short_paths[key] = fmt::to_string(fmt::join(ends, ","));
        }
    }
}

/// The search that chose its values, if it is among these.
std::optional<host::SearchRecord> search_of(const Run& run,
                                            const std::vector<host::SearchRecord>& searches) {
    const auto has = [&](const host::Description& values) {
        return std::ranges::includes(run.identity.settings, values);
    };
    for (const host::SearchRecord& search : searches) {
        const auto chosen = std::ranges::find(search.trials, true, &host::TrialRecord::chosen);
        if (chosen != search.trials.end() && has(search.setting) && has(chosen->values))
            return search;
    }
    return std::nullopt;
}

void find_tuned_by_others(std::span<Run> of_one_folder) {
    std::set<std::string> tuned;
    for (const Run& run : of_one_folder) {
        for (const std::string& key : run.tuned()) tuned.insert(key);
    }
    for (const std::string& key : tuned) {
        std::map<std::string, std::set<std::string>> values;  // by variant
        for (const Run& run : of_one_folder) {
            if (run.identity.settings.contains(key))
                values[run.identity.variant()].insert(run.identity.settings.at(key));
        }
        for (Run& run : of_one_folder) {
            if (values[run.identity.variant()].size() == 1) run.tuned_by_others.push_back(key);
        }
    }
}

std::optional<double> seconds_through_stages(const host::RunFolder& run,
                                             const host::Identity& identity) {
    const std::optional<double> own = host::training_seconds(run);
    if (!own || identity.stage() <= 1) return own;
    const host::RunFolder before{run.path / host::unquoted(identity.settings.at(host::start_key))};
    if (!fs::exists(before.identity())) return std::nullopt;
    const host::Identity earlier = before.read_identity();
    const auto rest =
        earlier.stage() < identity.stage() ? seconds_through_stages(before, earlier) : std::nullopt;
    return rest ? std::optional(*own + *rest) : std::nullopt;
}

}  // namespace

host::Description without_seed(const Run& run) {
    host::Description print = run.identity.fingerprint;
    print.erase("seed");
    return print;
}

std::vector<std::string> Run::tuned() const {
    const std::string& keys = identity.settings.at("train.tuned");
    return keys == "[]" ? std::vector<std::string>()
                        : host::texts_in(host::parse_value(keys).value_or(false));
}

std::vector<std::string> Run::setting_keys() const {
    std::vector<std::string> keys = swept;
    for (const std::string& key : tuned()) std::erase(keys, key);
    for (const std::string& key : tuned_by_others) std::erase(keys, key);
    return keys;
}

bool Run::mastered() const { return !validation_accuracy || *validation_accuracy >= mastery(); }

bool Run::stopped_early() const {
    const double enough = std::stod(identity.settings.at("train.stop_at_accuracy"));
    return enough > 0 && validation_accuracy >= enough &&
           steps != std::stoll(identity.settings.at("train.steps"));
}

std::string Run::slice_for(const std::string& split, const Measure& measure) const {
    if (!measure.slice.empty()) return measure.slice;
    const Measure worst{measure.metric, measure.evaluator, "worst_share"};
    return row_for(split, worst) != nullptr ? worst.slice : "all";
}

const Row* Run::row_for(const std::string& split, const Measure& measure) const {
    const std::string slice = slice_for(split, measure);
    const auto row = std::ranges::find_if(rows, [&](const Row& other) {
        return other.slice == slice && other.metric == measure.metric && other.split == split &&
               (measure.evaluator.empty() || other.evaluator == measure.evaluator);
    });
    return row == rows.end() ? nullptr : &*row;
}

const Estimate* Run::find(const std::string& split, const Measure& measure) const {
    const Row* row = row_for(split, measure);
    return row != nullptr ? &row->estimate : nullptr;
}

std::vector<Run> load_runs(const std::vector<fs::path>& paths) {
    std::vector<Run> runs;
    std::set<fs::path> seen;
    for (const fs::path& path : paths) {
        const bool one_run = fs::exists(host::RunFolder{path}.identity());
        const fs::path output = one_run ? host::RunFolder{path}.output() : path;
        const host::Index index = one_run && !fs::exists(host::index_file(output))
                                      ? host::Index()
                                      : host::read_index(output);
        const std::vector<host::SearchRecord> searches = host::searches_in(output);
        const auto before = std::ssize(runs);
        for (const host::RunFolder& folder :
             one_run ? std::vector{host::RunFolder{fs::canonical(path)}} : host::runs_in(path)) {
            if (seen.insert(fs::canonical(folder.path)).second) {
                Run& run = runs.emplace_back(load_run(folder, index));
                if (!run.tuned().empty()) run.search = search_of(run, searches);
                if (run.finished) run.seconds = seconds_through_stages(folder, run.identity);
            }
        }
        const auto own = std::span(runs).subspan(before);
        find_tuned_by_others(own);
        // Tuned settings join a folder as their parts end, in any order.
        if (std::ranges::all_of(own, [](const Run& run) { return run.search.has_value(); }))
            std::ranges::stable_sort(own, {}, [](const Run& run) { return run.search->place; });
    }
    complete_identities(runs);
    find_units(runs);
    shorten_paths(runs);
    return runs;
}

Group Group::mastered() const {
    Group part = *this;
    part.failed = part.unfinished = 0;
    std::erase_if(part.runs, [](const Run* run) { return !run->mastered(); });
    return part;
}

double Group::shared(const std::string& split) const {
    if (runs.size() < 2) return 1;
    const auto [known, added] = runs[0]->overlaps.try_emplace({runs[1]->folder.path, split});
    if (added) known->second = shared_questions(runs[0]->folder, runs[1]->folder, split);
    return known->second;
}

Estimate Group::pooled(const std::vector<Estimate>& seeds, const std::string& split,
                       Unit unit) const {
    return bounded(mean_over_seeds(seeds, shared(split)), unit);
}

std::optional<Estimate> Group::estimate(const std::string& split, const Measure& measure) const {
    std::vector<Estimate> seeds;
    Unit unit = Unit::plain;
    for (const Run* run : runs) {
        const Row* found = run->row_for(split, measure);
        if (found == nullptr) continue;
        seeds.push_back(found->estimate);
        unit = found->unit;
    }
    if (seeds.empty()) return std::nullopt;
    return pooled(seeds, split, unit);
}

std::int64_t Group::seeds_with(const std::string& split, const Measure& measure) const {
    return std::ranges::count_if(
        runs, [&](const Run* run) { return run->find(split, measure) != nullptr; });
}

std::string Group::interval_over(const std::string& split, const Measure& measure) const {
    if (seeds_with(split, measure) < 2) return "questions";
    return shared(split) > 0.5 ? "seeds and questions" : "seeds";
}

std::string Group::caveat() const {
    std::vector<std::string> parts;
    if (mastered().runs.empty()) parts.emplace_back("not mastered");
    if (failed > 0) parts.push_back(fmt::format("without {} failed", failed));
    return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::vector<Group> group_runs(const std::vector<Run>& runs) {
    // The same seed of the same settings in two folders is one measurement, not two seeds, so
    // the second goes to a group of its own.
    std::map<std::pair<host::Description, int>, std::size_t> places;
    std::map<host::Description, int> repeats;
    std::vector<Group> groups;
    for (const Run& run : runs) {
        if (!run.finished) continue;
        const auto [place, added] = places.emplace(
            std::pair(without_seed(run), repeats[run.identity.fingerprint]++), groups.size());
        if (added) groups.emplace_back();
        groups[place->second].runs.push_back(&run);
    }
    for (const Run& run : runs) {
        if (run.finished) continue;
        const auto place = places.find({without_seed(run), repeats[run.identity.fingerprint]++});
        if (place == places.end()) continue;
        Group& group = groups[place->second];
        ++(run.failure.empty() ? group.unfinished : group.failed);
    }
    label_groups(groups);
    return groups;
}

std::vector<std::string> headline_splits(const std::vector<Group>& groups, bool with_seen) {
    std::vector<std::string> names;
    for (const Group& group : groups) {
        for (const Run* run : group.runs) {
            for (const host::ScoredSplit& split : run->splits) {
                if (with_seen || split.role != "seen") add_once(names, split.name);
            }
        }
    }
    return names.empty() && !with_seen ? headline_splits(groups, true) : names;
}

}  // namespace tomnn::report
