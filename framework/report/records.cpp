#include "report/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "store/migrate.hpp"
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

host::Description without_seed(const Run& run) {
    host::Description print = run.identity.fingerprint;
    print.erase("seed");
    return print;
}

std::string joined(const std::string& one, const std::string& other) {
    return one + (one.empty() || other.empty() ? "" : ", ") + other;
}

/// Names experiments where there are several, and adds what differs between groups that would
/// still look the same.
void label_groups(std::vector<Group>& groups) {
    std::set<std::string> experiments;
    for (const Group& group : groups) experiments.insert(group.runs[0]->experiment);
    std::map<std::string, std::vector<Group*>> by_label;
    for (Group& group : groups) {
        const Run& run = *group.runs[0];
        const std::string swept = label_of(run, run.swept);
        group.label = experiments.size() > 1 || swept.empty()
                          ? std::string(trim(run.experiment + " " + swept))
                          : swept;
        group.in_words =
            joined(group.label == swept ? "" : run.experiment, label_of(run, run.swept, true));
        by_label[group.label].push_back(&group);
    }
    for (const auto& [label, alike] : by_label) {
        std::vector<std::string> differing;
        for (const auto& [key, value] : without_seed(*alike[0]->runs[0])) {
            const auto differs = [&](const Group* other) {
                const auto found = other->runs[0]->identity.fingerprint.find(key);
                return found != other->runs[0]->identity.fingerprint.end() &&
                       found->second != value;
            };
            if (std::ranges::any_of(alike, differs)) differing.push_back(key);
        }
        for (Group* group : alike) {
            group->label = trim(label + " " + label_of(*group->runs[0], differing));
            group->in_words = joined(group->in_words, label_of(*group->runs[0], differing, true));
        }
    }
}

}  // namespace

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
        for (const host::RunFolder& folder :
             one_run ? std::vector{host::RunFolder{fs::canonical(path)}} : host::runs_in(path)) {
            if (seen.insert(fs::canonical(folder.path)).second) {
                runs.push_back(load_run(folder, index));
            }
        }
    }
    complete_identities(runs);
    find_units(runs);
    shorten_paths(runs);
    return runs;
}

Group Group::mastered() const {
    Group part{label, runs, 0, 0, in_words};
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

std::string shown_value(const Run& run, const std::string& key) {
    return run.short_paths.contains(key) ? run.short_paths.at(key)
                                         : host::unquoted(run.identity.settings.at(key));
}

std::set<std::string> moving_with(const std::string& key, const std::vector<const Run*>& runs) {
    const auto value = [](const Run* run, const std::string& name) {
        const auto found = run->identity.fingerprint.find(name);
        return found != run->identity.fingerprint.end() ? found->second : "";
    };
    std::set<std::string> keys{key}, swept;
    for (const Run* run : runs) swept.insert(run->swept.begin(), run->swept.end());
    for (const std::string& other : swept) {
        std::set<std::string> own, theirs;
        std::set<std::pair<std::string, std::string>> both;
        for (const Run* run : runs)
            both.emplace(*own.insert(value(run, key)).first,
                         *theirs.insert(value(run, other)).first);
        if (own.size() > 1 && both.size() == own.size() && both.size() == theirs.size())
            keys.insert(other);
    }
    return keys;
}

std::string label_of(const Run& run, const std::vector<std::string>& keys, bool in_words) {
    std::vector<std::string> parts;
    for (const std::string& key : keys) {
        const host::Description& settings = run.identity.settings;
        if (!settings.contains(key) || host::is_unset(key, settings.at(key))) continue;
        std::string name = key.substr(key.rfind('.') + 1);
        const bool of_training = key.starts_with(host::trained_prefix);
        if (of_training) {
            const std::string own = key.substr(host::trained_prefix.size());
            const bool said = std::ranges::count(keys, own) > 0 && settings.contains(own) &&
                              settings.at(own) == settings.at(key);
            if (said) continue;
            name = std::string(host::trained_prefix) + name;
        }
        std::string shown = shown_value(run, key);
        if (in_words) {
            std::ranges::replace_if(
                name, [](char byte) { return byte == '_' || byte == '.'; }, ' ');
            if (settings.at(key).starts_with('[')) {
                std::erase_if(shown,
                              [](char byte) { return byte == '[' || byte == ']' || byte == '"'; });
                boost::replace_all(shown, ", ", "/");
            }
        }
        const bool is_a_name = key == "variant" || (key.ends_with(".plugin") && !of_training);
        const bool follows_variant = key != "variant" && !run.identity.variant().empty();
        parts.insert(is_a_name && !follows_variant ? parts.begin() : parts.end(),
                     is_a_name ? shown : name + (in_words ? " " : "=") + shown);
    }
    return fmt::to_string(fmt::join(parts, in_words ? ", " : " "));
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
