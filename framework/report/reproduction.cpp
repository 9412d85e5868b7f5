#include "report/reproduction.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tomnn::report {
namespace {

/// By the content of files, whose paths have changed.
host::Description setting_of(const Run& run, const std::vector<std::string>& keys) {
    host::Description values;
    for (const std::string& key : keys) {
        if (run.identity.fingerprint.contains(key)) values[key] = run.identity.fingerprint.at(key);
    }
    return values;
}

struct Counts {
    std::int64_t same = 0, within = 0, other = 0;

    /// Returns the word for it.
    const char* add(const Estimate& then, const Estimate* now) {
        if (now &&
            (now->value == then.value || (std::isnan(now->value) && std::isnan(then.value)))) {
            ++same;
            return "same";
        }
        if (now && now->value >= then.low && now->value <= then.high) {
            ++within;
            return "within its interval";
        }
        ++other;
        return now ? "differs" : "missing";
    }
    std::int64_t all() const { return same + within + other; }
};

void count_rows(const Run& then, const Group* now, Counts& counts) {
    using Name = std::tuple<std::string, std::string, std::string, std::string>;
    std::map<Name, Estimate> rows;
    for (const Run* run : now != nullptr ? now->runs : std::vector<const Run*>()) {
        if (run->identity.settings.at("seed") != then.identity.settings.at("seed")) continue;
        for (const Row& row : run->rows)
            rows[{row.evaluator, row.split, row.slice, row.metric}] = row.estimate;
    }
    for (const Row& row : then.rows) {
        const auto found = rows.find({row.evaluator, row.split, row.slice, row.metric});
        counts.add(row.estimate, found != rows.end() ? &found->second : nullptr);
    }
}

}  // namespace

Agreement agreement_of(const std::vector<Run>& original, const std::vector<Run>& again) {
    const std::vector<Group> later = group_runs(again);
    Table table{{"setting", "split", "original", "now", "verdict"}, 2};
    Counts accuracies, numbers;
    std::string changes;
    bool whole = true;
    for (const Group& then : group_runs(original)) {
        const Run& first = *then.runs[0];
        const auto found = std::ranges::find_if(later, [&](const Group& group) {
            return setting_of(*group.runs[0], first.setting_keys()) ==
                   setting_of(first, first.setting_keys());
        });
        const Group* now = found != later.end() ? &*found : nullptr;
        whole = whole && now != nullptr && now->runs.size() >= then.runs.size();
        for (const Run* run : then.runs) count_rows(*run, now, numbers);
        for (const std::string& split : headline_splits({then})) {
            const std::optional<Estimate> before = then.estimate(split, {});
            const Estimate after =
                now != nullptr ? now->estimate(split, {}).value_or(Estimate()) : Estimate();
            if (!before) continue;
            table.rows.push_back(
                {then.label, split, with_interval(*before, Unit::share, true),
                 std::isnan(after.value) ? "-" : fmt::format("{:.1f}", 100 * after.value),
                 accuracies.add(*before, std::isnan(after.value) ? nullptr : &after)});
        }
        if (now != nullptr &&
            setting_of(first, first.tuned()) != setting_of(*now->runs[0], first.tuned())) {
            changes +=
                fmt::format("\nFor {}, [tune] chose {} then and {} now.", then.label,
                            label_of(first, first.tuned()), label_of(*now->runs[0], first.tuned()));
        }
    }
    const auto sum_up = [](const Counts& counts, const char* what) {
        return fmt::format(
            "Of {} {}, {} are the same to the last digit, {} within the original's 95% interval, "
            "and {} neither.",
            counts.all(), what, counts.same, counts.within, counts.other);
    };
    table.note = fmt::format("{}\n{}{}{}", sum_up(accuracies, "accuracies over seeds"),
                             sum_up(numbers, "numbers in results.csv"), changes,
                             whole ? "" : "\nSome of the original's runs have no results now.");
    return {std::move(table), whole && (accuracies.all() > 0 ? accuracies : numbers).other == 0};
}

}  // namespace tomnn::report
