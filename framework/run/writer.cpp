#include "run/writer.hpp"

#include "store/kept_sources.hpp"
#include "store/log_writer.hpp"
#include "store/repair.hpp"
#include "system/signals.hpp"

namespace tomnn::host {

RunWriter::RunWriter(const RunFolder& folder, const RunInputs& inputs, const HardwareInfo& hardware)
    : folder_(folder), inputs_(inputs), provenance_(inputs.spec, folder, hardware) {
    remove_partial_files(folder.path);
    fs::remove(folder.failure());
    keep_sources(folder, inputs.spec);
}

TrainStats RunWriter::timed_training(const std::function<TrainStats()>& train) {
    const auto record = [&] {
        provenance_.stage_ended("training");
        provenance_.save();
    };
    try {
        TrainStats stats = train();
        record();
        return stats;
    } catch (const Interrupted&) {
        record();
        throw;
    } catch (const Paused&) {
        record();
        throw;
    }
}

void RunWriter::rewrite_log(std::int64_t steps, const std::optional<HistoryPoint>& last) const {
    const auto checkpoint = final_checkpoint(folder_);
    TrainingLog log =
        checkpoint ? checkpoint->log
                   : TrainingLog{stored_curve(folder_, steps), stored_history(folder_, steps - 1)};
    if (last) log.history.push_back(*last);
    LogWriter writer(folder_);
    writer.write(log);
    writer.sync(true);
}

void RunWriter::finish(Results results) {
    results.warnings.insert(results.warnings.begin(), inputs_.warnings.begin(),
                            inputs_.warnings.end());
    results.side_files = inputs_.data.side_checksums();
    for (const fs::path& file : {folder_.vocabulary(), folder_.curve(), folder_.history(),
                                 folder_.events(), folder_.trained_questions()}) {
        if (fs::exists(file)) results.record_file(folder_, file);
    }
    finish_scoring(folder_, results, provenance_);
}

}  // namespace tomnn::host
