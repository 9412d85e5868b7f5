#include "store/checkpoint_ref.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/training_record.hpp"

namespace tomnn::host {
namespace {

fs::path checkpoint_of(const RunFolder& run, std::int64_t step) {
    std::map<std::int64_t, fs::path> files;
    for (const fs::path& folder : {run.kept(), run.checkpoints()}) {
        for (const fs::path& file : checkpoints_in(folder))
            files.emplace(*step_of_checkpoint(file), file);
    }
    if (files.contains(step)) return files.at(step);
    std::vector<std::int64_t> steps;
    steps.reserve(files.size());
    for (const auto& [other, file] : files) steps.push_back(other);
    throw InputError(fmt::format(
        "{} has no checkpoint of step {}; it has {:.300}. train.keep_every keeps more",
        run.path.string(), step, steps.empty() ? "none" : fmt::to_string(fmt::join(steps, ", "))));
}

}  // namespace

CheckpointRef::CheckpointRef(const fs::path& path, std::optional<std::int64_t> wanted)
    : run{path}, step(wanted) {
    std::error_code error;
    if (fs::is_regular_file(path, error)) {
        const fs::path folder = fs::canonical(path).parent_path();
        if (const auto own = step_of_checkpoint(path)) {
            run = {folder.parent_path()};
            step = wanted.value_or(*own);
        } else if (path.filename() == run.weights().filename()) {
            run = {folder};
        }
    }
    if (run.read_identity().has_external_model()) {
        throw InputError(
            run.path.string() +
            " holds the scores of an external model, and no weights; use 'tomnn score' "
            "for other questions");
    }
    file = step ? checkpoint_of(run, *step) : run.weights();
    if (!fs::exists(file)) {
        throw InputError(run.path.string() +
                         " has no model.safetensors; finish its training, or rebuild the file, "
                         "with 'tomnn run' first");
    }
}

TrainStats CheckpointRef::stats() const {
    if (step) {
        const Curve curve = stored_curve(run, *step);
        const bool logged = !curve.empty() && curve.back().step == *step;
        return {*step, logged ? curve.back().validation_accuracy : std::nullopt};
    }
    if (const auto stats = train_stats(run)) return *stats;
    throw InputError(fmt::format("{} has lost every record of its steps and its validation{}",
                                 run.path.string(), rebuild_advice));
}

}  // namespace tomnn::host
