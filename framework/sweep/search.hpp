#pragma once

// The search of [tune] for one setting. It decides from validation alone, and touches no file.

#include <optional>

#include "manifest/resolve.hpp"

namespace tomnn::host {

struct Validated {
    double accuracy, loss;
};

struct TuningTrial {
    enum class State : std::uint8_t { waiting, halfway, stopped, finished, diverged, failed };

    Keys values;
    bool added = false;  ///< beyond an edge of the grid
    State state = State::waiting;
    std::optional<Validated> halfway = {}, end = {};
    std::int64_t steps = 0;
    std::string run = {};  ///< its last stage's folder, once it has one
};

class Search {
  public:
    /// `mastery` is evaluation.mastery.
    Search(const Setting& setting, double mastery);

    /// The trials to take half-way, or else those to take to their end. The caller sets their
    /// states and scores, and asks again. There are none once the search is over.
    struct Round {
        std::vector<TuningTrial*> trials;
        bool halfway = false;
    };
    Round next_round();

    const std::vector<TuningTrial>& trials() const { return trials_; }
    /// The best on validation so far. Null if none has finished, or if one has failed for another
    /// cause than its values, so that the grid is not whole.
    const TuningTrial* best() const;
    /// The numbers of best() that are the least or the most that was tried.
    std::vector<std::string> keys_at_edge() const;

  private:
    std::vector<TuningTrial*> in_state(TuningTrial::State state);
    void stop_hopeless();
    bool extend();

    Axis grid_;  // numbers are in rising order
    std::vector<TuningTrial> trials_;
    std::map<std::string, std::int64_t> extensions_left_;
    bool stops_early_;
    double mastery_;
};

}  // namespace tomnn::host
