#include "store/status.hpp"

#include "store/training_record.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

Heartbeat::Heartbeat(RunFolder run) : run_(std::move(run)), lock_(run_.output(), Holder::guest) {
    end_training();  // that of a process that was killed
    lock_.mark(run_.name());
}

void Heartbeat::report_progress(const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_told_ < std::chrono::milliseconds(500)) return;
    last_told_ = now;
    write_json(run_.progress(), progress, -1, Sync::never);
}

void Heartbeat::end_training() const {
    std::error_code error;
    fs::remove(run_.progress(), error);
}

Status status_of(const RunFolder& run) {
    // In this order, a run that ends meanwhile is never taken for one that waits.
    const bool marked = FolderLock::is_marked(run.output(), run.name());
    const Json told = read_json_or_empty(run.progress());
    if (run.finished()) {
        const TrainStats stats = train_stats(run).value_or(TrainStats());
        return {"finished", stats.steps, stats.steps, 0, stats.validation_accuracy};
    }
    Status status{marked ? "running" : "queued"};
    if (!marked && fs::exists(run.failure())) {
        status.state = "failed";
        status.error = trim(MappedFile(run.failure()).bytes());
    }
    if (marked && told.contains("seconds_left")) {
        const auto progress = told.get<Progress>();
        status.step = progress.step;
        status.steps = progress.steps;
        status.seconds_left = progress.seconds_left;
        if (progress.validation_accuracy >= 0)
            status.validation_accuracy = progress.validation_accuracy;
        return status;
    }
    if (const auto saved = run.checkpoint_files(); !saved.empty())
        status.step = *step_of_checkpoint(saved[0]);
    const Description settings = run.read_identity().settings;
    if (settings.at("train.epochs") == to_toml(0.0))
        status.steps = std::stoll(settings.at("train.steps"));
    return status;
}

}  // namespace tomnn::host
