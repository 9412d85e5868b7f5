#include "sweep/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tomnn::host {
namespace {

using State = TuningTrial::State;

constexpr const char* rate_key = "train.learning_rate";
constexpr std::size_t most_trials = 1000;
/// How far behind a trial must be at half its steps to be stopped.
constexpr double hopeless_gap = 0.2;

/// NaN for a value that is no number.
double number_in(const Entry& entry) {
    const Value value = entry.value.value_or(false);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
    return std::holds_alternative<double>(value) ? std::get<double>(value) : std::nan("");
}

bool are_numbers(const std::vector<Entry>& values) {
    return std::ranges::none_of(values,
                                [](const Entry& one) { return std::isnan(number_in(one)); });
}

/// The next value beyond an end of the grid, as far from it in ratio as the values there are from
/// each other. None if the key has no such value.
std::optional<Entry> beyond(const std::string& key, std::vector<Entry> values, bool upwards) {
    const Options& options = host_tables()[2].second;
    const auto option =
        std::ranges::find(options, key, [](const Option& one) { return "train." + one.name; });
    if (option == options.end()) return std::nullopt;
    if (upwards) std::ranges::reverse(values);
    const double edge = number_in(values[0]), inner = number_in(values[1]);
    if (edge <= 0 || inner <= 0) return std::nullopt;
    // From three values it skips one, so that 1, 3, 10 goes on with 30 and 100.
    double next =
        values.size() > 2 && number_in(values[2]) > 0 ? inner * edge / number_in(values[2]) : edge;
    if (upwards ? next <= edge : next >= edge) next = edge * edge / inner;
    next = std::stod(fmt::format("{:.3g}", next));
    const bool whole = std::holds_alternative<std::int64_t>(option->default_value);
    if (whole) next = std::round(next);
    if (next == edge || next <= 0 || next < option->minimum || next > option->maximum)
        return std::nullopt;
    Entry entry = values[0];
    entry.value.emplace(next);
    if (whole) entry.value.emplace(static_cast<std::int64_t>(next));
    return entry;
}

/// A trial at too high a rate, or with another model, may yet catch up as the rate decays.
bool is_only_slower(const TuningTrial& trial, const TuningTrial& other) {
    return std::ranges::all_of(trial.values, [&](const auto& item) {
        const auto& [key, entry] = item;
        return key == rate_key ? number_in(entry) < number_in(other.values.at(key))
                               : entry.value == other.values.at(key).value;
    });
}

/// Higher is better. A trial that has diverged is below all others.
std::pair<double, double> merit(const TuningTrial& trial) {
    if (trial.state != State::finished || !trial.end) return {-1, 0};
    return {trial.end->accuracy, std::isnan(trial.end->loss) ? -HUGE_VAL : -trial.end->loss};
}

}  // namespace

Search::Search(const Setting& setting, double mastery)
    : grid_(setting.grid),
      trials_(1),
      stops_early_(setting.tuning.flag("stop_early") && setting.grid.contains(rate_key)),
      mastery_(mastery) {
    for (auto& [key, values] : grid_) {
        if (are_numbers(values)) {
            std::ranges::sort(values, {}, number_in);
            values.erase(std::ranges::unique(values, {}, number_in).begin(), values.end());
        }
        extensions_left_[key] = setting.tuning.integer("extensions");
        if (trials_.size() * values.size() > most_trials) {
            throw InputError(fmt::format(
                "{}: [tune] has more than the limit of {} trials for a setting; try fewer values",
                values[0].origin, most_trials));
        }
        for (const TuningTrial& so_far : std::exchange(trials_, {})) {
            for (const Entry& value : values) trials_.emplace_back(so_far).values[key] = value;
        }
    }
}

std::vector<TuningTrial*> Search::in_state(State state) {
    std::vector<TuningTrial*> found;
    for (TuningTrial& trial : trials_) {
        if (trial.state == state) found.push_back(&trial);
    }
    return found;
}

Search::Round Search::next_round() {
    if (!in_state(State::failed).empty()) return {};
    if (const auto waiting = in_state(State::waiting); !waiting.empty())
        return {waiting, stops_early_ && trials_.size() > 1};
    stop_hopeless();
    if (const auto halfway = in_state(State::halfway); !halfway.empty()) return {halfway};
    // A trial was stopped only because it could gain next to nothing on one that had mastered.
    if (const auto stopped = in_state(State::stopped);
        !stopped.empty() && merit(*std::ranges::max_element(trials_, {}, merit)).first < mastery_)
        return {stopped};
    return extend() ? next_round() : Round();
}

void Search::stop_hopeless() {
    for (TuningTrial* trial : in_state(State::halfway)) {
        const auto outruns_it = [&](const TuningTrial& other) {
            return other.state != State::diverged && other.halfway && trial->halfway &&
                   other.halfway->accuracy >= mastery_ &&
                   other.halfway->accuracy > trial->halfway->accuracy + hopeless_gap &&
                   is_only_slower(*trial, other);
        };
        if (std::ranges::any_of(trials_, outruns_it)) trial->state = State::stopped;
    }
}

bool Search::extend() {
    // If all have diverged this is the first, which has the least values.
    const TuningTrial* leader = best();
    if (leader == nullptr) leader = trials_.back().added ? &trials_.back() : trials_.data();
    const Keys values = leader->values;
    const std::size_t before = trials_.size();
    for (auto& [key, grid] : grid_) {
        if (grid.size() < 2 || !are_numbers(grid) || extensions_left_[key] == 0) continue;
        const bool upwards = number_in(values.at(key)) == number_in(grid.back());
        if (!upwards && number_in(values.at(key)) != number_in(grid.front())) continue;
        const std::optional<Entry> next = beyond(key, grid, upwards);
        if (!next) continue;
        --extensions_left_[key];
        grid.insert(upwards ? grid.end() : grid.begin(), *next);
        trials_.emplace_back(TuningTrial{values, true}).values[key] = *next;
    }
    return trials_.size() > before;
}

const TuningTrial* Search::best() const {
    if (std::ranges::count(trials_, State::failed, &TuningTrial::state) > 0) return nullptr;
    const TuningTrial& leader = *std::ranges::max_element(trials_, {}, merit);
    return leader.state == State::finished ? &leader : nullptr;
}

std::vector<std::string> Search::keys_at_edge() const {
    std::vector<std::string> keys;
    for (const auto& [key, grid] : grid_) {
        if (best() == nullptr || grid.size() < 2 || !are_numbers(grid)) continue;
        const double value = number_in(best()->values.at(key));
        if (value != 0 && (value == number_in(grid.front()) || value == number_in(grid.back())))
            keys.push_back(key);
    }
    return keys;
}

}  // namespace tomnn::host
