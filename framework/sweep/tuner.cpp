#include "sweep/tuner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/training_record.hpp"

namespace tomnn::host {
namespace {

/// The last validation up to that step.
std::optional<Validated> validated_by(const RunFolder& run, std::int64_t step) {
    const Curve curve = stored_curve(run, step);
    for (const CurvePoint& point : std::views::reverse(curve)) {
        if (point.validation_accuracy)
            return Validated{*point.validation_accuracy, point.validation_loss.value_or(0)};
    }
    return std::nullopt;
}

/// The failure of a run or, if that only follows from it, of a stage before.
std::string first_failure(const Session& session, std::size_t run) {
    const Job job = session.job_at(run);
    if (job.after && !job.after->finished()) return first_failure(session, *job.spec->after);
    return fs::exists(job.folder.failure()) ? std::string(MappedFile(job.folder.failure()).bytes())
                                            : "";
}

void read_trial(const Session& session, std::size_t run, bool halfway, TuningTrial& trial) {
    const Job job = session.job_at(run);
    const std::int64_t middle = halfway_step(job.spec->train, job.steps);
    trial.run = job.folder.name();
    trial.halfway = validated_by(job.folder, middle);
    if (halfway && (job.goal.is_reached_by(job.folder) ||
                    (trial.halfway && is_divergence(first_failure(session, run))))) {
        // One that an earlier command took further is judged here all the same.
        trial.state = TuningTrial::State::halfway;
        trial.steps = middle;
    } else if (job.folder.finished()) {
        const TrainStats stats = train_stats(job.folder).value_or(TrainStats());
        trial.state = TuningTrial::State::finished;
        trial.steps = stats.steps;
        trial.end = validated_by(job.folder, stats.steps);
        if (!trial.end && stats.validation_accuracy) trial.end = {*stats.validation_accuracy, 0};
    } else {
        const bool diverged = is_divergence(first_failure(session, run));
        trial.state = diverged ? TuningTrial::State::diverged : TuningTrial::State::failed;
        const Curve curve = stored_curve(job.folder);
        trial.steps = curve.empty() ? 0 : curve.back().step;
    }
}

}  // namespace

bool is_divergence(const std::string& failure) {
    return failure.find("became NaN or infinite") != std::string::npos;
}

Tuner::Tuner(Manifest manifest, const Sweep& whole, const Parallelism& parallelism,
             const fs::path& out)
    : manifest_(std::move(manifest)) {
    const std::vector<SearchRecord> earlier = searches_in(out);
    for (std::size_t place = 0; place < whole.settings.size(); ++place) {
        const Setting& setting = whole.settings[place];
        if (parallelism.parts > 0 && place % parallelism.parts != parallelism.part) continue;
        own_settings_.insert(setting.name);
        if (setting.grid.empty()) continue;
        const RunSpec& spec =
            whole.runs[std::ranges::find(whole.chains, setting.name, &Chain::setting)->last_run];
        // More seeds in the same folder do not search again.
        const auto known = std::ranges::find(earlier, setting.name, &SearchRecord::name);
        SearchRecord record{setting.name,
                            static_cast<std::int64_t>(place),
                            known != earlier.end() ? known->seed : setting.seeds[0],
                            {},
                            {},
                            {}};
        const Description described = describe(spec);
        for (const std::string& key : whole.keys) {
            if (key != "stage" && !setting.grid.contains(key) && described.contains(key))
                record.setting[key] = described.at(key);
        }
        searches_.emplace(setting.name, Running{Search(setting, spec.evaluation.mastery),
                                                std::move(record), setting.seeds.size() - 1});
    }
}

std::optional<Tuner::Round> Tuner::next_round() {
    std::map<std::string, Search::Round> rounds;
    for (auto& [name, running] : searches_) rounds[name] = running.search.next_round();
    const auto any = [&](bool halfway) {
        return std::ranges::any_of(rounds, [&](const auto& item) {
            return item.second.halfway == halfway && !item.second.trials.empty();
        });
    };
    if (!any(true) && !any(false)) return std::nullopt;
    halfway_ = any(true);
    const Choose trials = [&](const Setting& setting, bool is_first_seed) {
        std::vector<Keys> all;
        if (!is_first_seed || !searches_.contains(setting.name)) return all;
        Running& running = searches_.at(setting.name);
        const Search::Round& round = rounds.at(setting.name);
        running.in_round = round.halfway == halfway_ ? round.trials : std::vector<TuningTrial*>();
        for (const TuningTrial* trial : running.in_round)
            all.emplace_back(trial->values)["seed"] = {
                running.record.seed, "a whole number", "[tune]", {}};
        return all;
    };
    Round round{resolve(manifest_, trials), halfway_ ? Aim::half_trials : Aim::trials};
    round.sweep.tuned.clear();  // among trials, one value does not take the place of another
    return round;
}

void Tuner::take_results(const Session& session) {
    std::map<std::string, std::size_t> taken;
    for (const Chain& chain : session.sweep().chains) {
        Running& running = searches_.at(chain.setting);
        TuningTrial& trial = *running.in_round.at(taken[chain.setting]++);
        read_trial(session, chain.last_run, halfway_, trial);
        const Description described = describe(session.sweep().runs[chain.last_run]);
        for (const auto& [key, entry] : trial.values)
            running.values_by_run[trial.run][key] = described.at(key);
        for (std::optional run = chain.last_run; run; run = session.sweep().runs[*run].after) {
            const Job job = session.job_at(*run);
            if (job.folder.finished()) finished_.emplace(fingerprint(*job.spec), job.folder);
        }
    }
}

std::vector<SearchRecord> Tuner::records() const {
    constexpr std::array states{"running", "running", "stopped", "finished", "diverged", "failed"};
    std::vector<SearchRecord> all;
    for (const auto& [name, running] : searches_) {
        SearchRecord& record = all.emplace_back(running.record);
        const Search& search = running.search;
        const bool over = Search(search).next_round().trials.empty();
        record.at_edge = search.keys_at_edge();
        for (const TuningTrial& trial : search.trials()) {
            if (trial.run.empty()) continue;
            const bool broke = trial.state >= TuningTrial::State::diverged;
            const Validated score = (broke       ? std::nullopt
                                     : trial.end ? trial.end
                                                 : trial.halfway)
                                        .value_or(Validated{-1, -1});
            record.trials.push_back({trial.run, running.values_by_run.at(trial.run),
                                     states.at(static_cast<std::size_t>(trial.state)), trial.steps,
                                     score.accuracy, std::isfinite(score.loss) ? score.loss : -1,
                                     trial.added, over && &trial == search.best()});
        }
    }
    return all;
}

double Tuner::work_after(const Session& round) {
    for (const Chain& chain : round.sweep().chains) {
        double& own = searches_.at(chain.setting).work = 0;
        for (std::optional run = chain.last_run; run; run = round.sweep().runs[*run].after)
            own += round.job_at(*run).work;
    }
    double work = 0;
    for (const auto& [name, running] : searches_)
        work += running.work * static_cast<double>(running.other_seeds);
    return work;
}

Sweep Tuner::chosen() const {
    return resolve(manifest_, [&](const Setting& setting, bool /*is_first_seed*/) {
        if (!own_settings_.contains(setting.name)) return std::vector<Keys>();
        if (setting.grid.empty()) return std::vector<Keys>(1);
        const TuningTrial* best = searches_.at(setting.name).search.best();
        return best != nullptr ? std::vector{best->values} : std::vector<Keys>();
    });
}

std::vector<std::string> Tuner::failures() const {
    std::vector<std::string> lines;
    for (const auto& [name, running] : searches_) {
        if (running.search.best() != nullptr) continue;
        const std::vector<TuningTrial>& trials = running.search.trials();
        const auto failed =
            std::ranges::find(trials, TuningTrial::State::failed, &TuningTrial::state);
        lines.push_back(
            failed != trials.end()
                ? fmt::format("[tune] has no choice for a setting, since its trial {} failed",
                              failed->run)
                : fmt::format("[tune] has no choice for a setting, since {} and all its other "
                              "trials diverged; try lower values",
                              trials[0].run));
    }
    return lines;
}

Sweep first_trials(const Manifest& manifest, const Sweep& whole) {
    return Tuner(manifest, whole, {}, "/dev/null").next_round()->sweep;  // where nothing is stored
}

}  // namespace tomnn::host
