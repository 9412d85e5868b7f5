#pragma once

// Carries the searches of a manifest through their rounds, in DIR/tuning. Every decision follows
// from what the trials have stored, so a command that is run again takes the same rounds.

#include "store/searches.hpp"
#include "sweep/search.hpp"
#include "sweep/session.hpp"

namespace tomnn::host {

/// Whether a run failed with this because of its values, as at too high a rate.
bool is_divergence(const std::string& failure);

class Tuner {
  public:
    /// `whole` is resolve() of the manifest. A part of a sweep takes whole settings, so that the
    /// seeds of each follow its search.
    Tuner(Manifest manifest, const Sweep& whole, const Parallelism& parallelism,
          const fs::path& out);

    struct Round {
        Sweep sweep;
        Aim aim;
    };
    /// None once every search is over.
    std::optional<Round> next_round();
    /// Reads how the session has left the trials of that round.
    void take_results(const Session& session);
    /// Of each search, as it stands.
    std::vector<SearchRecord> records() const;
    /// A guess at the Job::work of the runs that will follow the searches, with what a round shows
    /// of it.
    double work_after(const Session& round);

    /// Every seed of every setting that has a choice, or needs none.
    Sweep chosen() const;
    /// The trials that have finished, through all their stages.
    const std::map<Description, RunFolder>& finished_trials() const { return finished_; }
    /// A line for each search that could not choose.
    std::vector<std::string> failures() const;

  private:
    struct Running {
        Search search;
        SearchRecord record;
        std::size_t other_seeds;
        double work = 0;
        std::vector<TuningTrial*> in_round = {};
        std::map<std::string, Description> values_by_run = {};
    };

    Manifest manifest_;
    std::set<std::string> own_settings_;
    std::map<std::string, Running> searches_;
    std::map<Description, RunFolder> finished_;
    bool halfway_ = false;
};

/// The trials that the searches begin with. `whole` must tune something.
Sweep first_trials(const Manifest& manifest, const Sweep& whole);

}  // namespace tomnn::host
