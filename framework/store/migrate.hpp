#pragma once

// All that is known of folder formats 1 and 2. Records are brought up to date as they are read, and
// no stored file is rewritten for that.

#include <set>

#include "store/training_log.hpp"

namespace tomnn::host {

/// Each adds the keys that the record's file has gained since it was written.
Json upgraded_identity(Json run_json);
Json upgraded_results(Json results_json);
Json upgraded_vocabulary(Json vocabulary_json);
Json upgraded_training_state(Json state);
/// The log in a final checkpoint, whose texts are `curve` and, if it has that, `history`.
TrainingLog checkpoint_log(std::string_view curve, std::string_view history);

Behaviour behaviour_of(std::int64_t data_version);
/// The data version that the training runs of an output folder have, or the newest if it has none.
std::int64_t data_version_in(const fs::path& folder);
/// For a run that has lost its run.json.
std::int64_t data_version_from_vocabulary(const RunFolder& run);
/// Whether the run would have recorded the build of a user's plugin.
bool records_builds(const Identity& identity);
/// Whether questions that the model was trained on were left out of these scores.
bool leaves_out_trained_questions(const Results& results);

/// For results without checksums: the run's files that are missing or cut short.
std::set<std::string> files_cut_short(const RunFolder& run, const Results& results);
/// For a run that did not record the way to its files. Empty if no file has that checksum.
std::string search_above(const RunFolder& run, const fs::path& stored, const std::string& checksum);
/// For an evaluation that does not say how its model was trained.
void add_training_from_above(const RunFolder& evaluation, Identity& identity);
/// The first step at which validation reached `mastery`, whether or not the results have it.
std::optional<double> steps_to_mastery(const RunFolder& run, const Results& results,
                                       std::int64_t steps, double mastery);

}  // namespace tomnn::host
