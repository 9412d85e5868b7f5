#pragma once

// DIR/tuning: an output folder of trials, and a record of each search among them.

#include "store/folder.hpp"

namespace tomnn::host {

inline fs::path tuning_folder(const fs::path& output) { return output / "tuning"; }

struct TrialRecord {
    std::string run;     ///< its last stage, in the tuning folder
    Description values;  ///< of the tuned keys
    std::string state;   ///< "running", "finished", "stopped", "diverged" or "failed"
    std::int64_t steps = 0;
    double validation_accuracy = -1, validation_loss = -1;  ///< negative for none
    bool added = false;                                     ///< beyond an edge of the grid
    bool chosen = false;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(TrialRecord, run, values, state, steps, validation_accuracy,
                                   validation_loss, added, chosen)
};

struct SearchRecord {
    std::string name;  ///< Setting::name
    std::int64_t place = 0, seed = 0;
    Description setting;  ///< the values of the other swept keys
    std::vector<TrialRecord> trials;
    std::vector<std::string> at_edge;  ///< keys whose chosen value is the least or the most tried
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(SearchRecord, name, place, seed, setting, trials, at_edge)
};

void save_search(const fs::path& output, const SearchRecord& search);
/// In the order of their settings. A damaged one is passed over, since `tomnn run` writes it again.
std::vector<SearchRecord> searches_in(const fs::path& output);

/// Gives `run`, which has not begun, the training of a trial that has its very settings.
void adopt_trial(const RunFolder& trial, const RunFolder& run);

}  // namespace tomnn::host
