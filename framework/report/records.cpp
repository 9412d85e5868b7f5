#include "report/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

using host::Json;

double number_of(const Json& value) {
    return value.is_number() ? value.get<double>() : std::nan("");
}

void read_results(Run& run) {
    const Json results = host::read_json(run.folder.results());
    const Json& training = results.at("training");
    run.finished = true;
    run.parameters = training.value("parameters", std::int64_t{0});
    run.steps = training.value("steps", std::int64_t{0});
    if (const Json accuracy = training.value("validation_accuracy", Json()); accuracy.is_number()) {
        run.validation_accuracy = accuracy.get<double>();
    }
    run.warnings = results.at("warnings");
    for (const Json& split : results.at("splits")) {
        run.splits.push_back({split.at("name"), split.at("role"), split.at("cluster_tag")});
    }
    for (const Json& row : results.at("metrics")) {
        run.rows.push_back(
            {row.at(0),
             row.at(1),
             row.at(2),
             row.at(3),
             {number_of(row.at(4)), row.at(5), number_of(row.at(6)), number_of(row.at(7))}});
    }
}

Run load_run(const host::RunFolder& folder, const Json& index) {
    try {
        const Json identity = folder.read_identity();
        Run run{folder, "", index.value("swept", std::vector<std::string>()),
                identity.at("settings"), identity.at("fingerprint")};
        run.experiment = host::unquoted(run.settings.at("name"));
        if (folder.finished()) {
            read_results(run);
        } else if (fs::exists(folder.failure())) {
            run.failure = trim(host::MappedFile(folder.failure()).bytes());
        }
        return run;
    } catch (const Json::exception& error) {
        throw InputError(fmt::format("{}: its run.json or results.json is damaged ({})",
                                     folder.path.string(), error.what()));
    }
}

host::Description without_seed(const Run& run) {
    host::Description print = run.fingerprint;
    print.erase("seed");
    return print;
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
        by_label[group.label].push_back(&group);
    }
    for (const auto& [label, alike] : by_label) {
        std::vector<std::string> differing;
        for (const auto& [key, value] : without_seed(*alike[0]->runs[0])) {
            const auto differs = [&](const Group* other) {
                const auto found = other->runs[0]->fingerprint.find(key);
                return found != other->runs[0]->fingerprint.end() && found->second != value;
            };
            if (std::ranges::any_of(alike, differs)) differing.push_back(key);
        }
        for (Group* group : alike) {
            group->label = trim(label + " " + label_of(*group->runs[0], differing));
        }
    }
}

}  // namespace

bool Run::mastered() const {
    return !validation_accuracy ||
           *validation_accuracy >= std::stod(settings.at("evaluation.mastery"));
}

const Estimate* Run::find(const std::string& split, const Measure& measure) const {
    const auto row = std::ranges::find_if(rows, [&](const Row& other) {
        return other.slice == measure.slice && other.metric == measure.metric &&
               other.split == split &&
               (measure.evaluator.empty() || other.evaluator == measure.evaluator);
    });
    return row == rows.end() ? nullptr : &row->estimate;
}

std::vector<Run> load_runs(const std::vector<fs::path>& paths) {
    std::vector<Run> runs;
    std::set<fs::path> seen;
    for (const fs::path& path : paths) {
        const bool one_run = fs::exists(host::RunFolder{path}.identity());
        const fs::path output = one_run ? fs::canonical(path).parent_path().parent_path() : path;
        const Json index = one_run && !fs::exists(output / "tomnn.json") ? Json::object()
                                                                         : host::read_index(output);
        for (const host::RunFolder& folder :
             one_run ? std::vector{host::RunFolder{fs::canonical(path)}} : host::runs_in(path)) {
            if (seen.insert(fs::canonical(folder.path)).second) {
                runs.push_back(load_run(folder, index));
            }
        }
    }
    return runs;
}

std::optional<Estimate> Group::estimate(const std::string& split, const Measure& measure) const {
    std::vector<double> values;
    const Estimate* last = nullptr;
    for (const Run* run : runs) {
        const Estimate* found = run->find(split, measure);
        if (found == nullptr) continue;
        values.push_back(found->value);
        last = found;
    }
    if (last == nullptr) return std::nullopt;
    return values.size() == 1 ? *last : mean_of(values);
}

std::vector<Group> group_runs(const std::vector<Run>& runs) {
    // The same seed of the same settings in two folders is one measurement, not two seeds, so
    // the second goes to a group of its own.
    std::map<std::pair<host::Description, int>, std::size_t> places;
    std::map<host::Description, int> repeats;
    std::vector<Group> whole;
    for (const Run& run : runs) {
        if (!run.finished) continue;
        const auto [place, added] =
            places.emplace(std::pair(without_seed(run), repeats[run.fingerprint]++), whole.size());
        if (added) whole.push_back({"", true, {}, 0});
        whole[place->second].runs.push_back(&run);
    }
    label_groups(whole);
    std::vector<Group> groups;
    for (const Group& group : whole) {
        for (const bool mastered : {true, false}) {
            Group half{group.label, mastered, {}, group.runs.size()};
            std::ranges::copy_if(group.runs, std::back_inserter(half.runs),
                                 [&](const Run* run) { return run->mastered() == mastered; });
            if (!half.runs.empty()) groups.push_back(std::move(half));
        }
    }
    return groups;
}

std::string label_of(const Run& run, const std::vector<std::string>& keys) {
    std::vector<std::string> parts;
    for (const std::string& key : keys) {
        const auto value = run.settings.find(key);
        if (value == run.settings.end()) continue;
        const std::string text = host::unquoted(value->second);
        const std::string shown = text.starts_with('/') ? fs::path(text).filename().string() : text;
        const bool names_plugin = key.ends_with(".plugin");
        parts.insert(
            names_plugin ? parts.begin() : parts.end(),
            names_plugin ? shown : fmt::format("{}={}", key.substr(key.rfind('.') + 1), shown));
    }
    return fmt::to_string(fmt::join(parts, " "));
}

std::vector<std::string> headline_splits(const std::vector<Group>& groups, bool with_seen) {
    std::vector<std::string> names;
    for (const Group& group : groups) {
        for (const SplitRecord& split : group.runs[0]->splits) {
            if ((with_seen || split.role != "seen") && std::ranges::count(names, split.name) == 0) {
                names.push_back(split.name);
            }
        }
    }
    return names.empty() && !with_seen ? headline_splits(groups, true) : names;
}

}  // namespace tomnn::report
