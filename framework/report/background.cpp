#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tomnn::report {
namespace {

std::string first_few(const std::vector<std::string>& items, std::size_t most,
                      std::string_view separator = ", ") {
    const std::string shown =
        fmt::to_string(fmt::join(std::span(items).first(std::min(most, items.size())), separator));
    return items.size() > most ? fmt::format("{} and {} more", shown, items.size() - most) : shown;
}

/// Without the digits outside quotes.
std::string gist_of(std::string_view text) {
    std::string gist;
    bool quoted = false;
    for (const char byte : text) {
        quoted = quoted != (byte == '"');
        if (quoted || byte < '0' || byte > '9') gist += byte;
    }
    return gist;
}

struct Repeats {
    std::string first;
    std::vector<std::string> splits = {}, runs = {};
};

}  // namespace

std::vector<std::string> problems_of(const std::vector<Run>& runs) {
    std::vector<Repeats> all;
    std::map<std::string, std::size_t> places;
    const auto add = [&](const Run& run, const std::string& text) {
        std::string split = text.substr(0, text.find(": "));
        if (std::ranges::count(run.splits, split, &host::ScoredSplit::name) == 0) split.clear();
        const auto [place, added] = places.emplace(gist_of(text.substr(split.size())), all.size());
        if (added) all.push_back({text});
        Repeats& repeats = all[place->second];
        if (!split.empty()) add_once(repeats.splits, split);
        if (repeats.runs.empty() || repeats.runs.back() != run.folder.name())
            repeats.runs.push_back(run.folder.name());
    };
    for (const Run& run : runs) {
        if (!run.finished)
            add(run, run.failure.empty() ? "not finished" : "failed: " + run.failure);
    }
    for (const Run& run : runs) {
        for (const std::string& warning : run.warnings) add(run, warning);
    }
    std::vector<std::string> lines;
    for (auto& [first, splits, names] : all) {
        const bool everywhere = names.size() == runs.size() && names.size() > 1;
        std::string& line = lines.emplace_back(fmt::format(
            "{}: {}", everywhere ? fmt::format("All {} runs", names.size()) : first_few(names, 6),
            first));
        if (splits.size() > 1)
            line +=
                fmt::format(". Likewise on {}.", first_few({splits.begin() + 1, splits.end()}, 12));
    }
    return lines;
}

Table splits_table(const std::vector<Group>& groups) {
    static const std::map<std::string, std::string> by_role{
        {"train", "The questions of training."},
        {"validation", "Questions that may steer training."},
        {"test", "Questions that training did not use."},
        {"seen", "A test that shares material with training on purpose."}};
    Table table{{"split", "meaning"}, 2};
    for (const Group& group : groups) {
        for (const host::ScoredSplit& split : group.runs[0]->splits) {
            const bool plain = split.note.meaning.empty() && by_role.contains(split.role);
            add_once(table.rows, {split.name, plain ? by_role.at(split.role) : split.note.meaning});
        }
    }
    return table;
}

Table settings_table(const std::vector<Run>& runs, bool all) {
    std::map<std::string, std::vector<std::string>> values;
    std::set<std::string> chosen;
    for (const Run& run : runs) {
        for (const auto& [key, value] : run.identity.settings) {
            if (!run.identity.fingerprint.contains(key)) continue;
            const auto sized = run.budget.sized.find(key.substr(key.find('.') + 1));
            if (key.starts_with("model.") && sized != run.budget.sized.end()) {
                add_once(values[key], std::to_string(sized->second));
                chosen.insert(key);
                continue;
            }
            add_once(values[key], shown_value(run, key));
            const auto preset = run.identity.defaults.find(key);
            if (all || key == "seed" || preset == run.identity.defaults.end() ||
                preset->second != value)
                chosen.insert(key);
        }
    }
    Table table{{"key", runs.size() > 1 ? "values" : "value"}, 2};
    for (const std::string& key : chosen)
        table.rows.push_back({key, first_few(values.at(key), 12, "; ")});
    return table;
}

}  // namespace tomnn::report
