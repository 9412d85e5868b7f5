#include "train/checkpoint.hpp"

#include <fmt/format.h>

#include "model/tensor_file.hpp"
#include "store/migrate.hpp"
#include "store/training_record.hpp"

namespace tomnn::host {

void save_checkpoint(const RunFolder& folder, const TrainingState& state, std::size_t log_bytes,
                     const NamedTensors& tensors) {
    const fs::path file = folder.checkpoints() / checkpoint_name(state.step);
    const Json numbers{{"step", state.step},
                       {"done", state.done},
                       {"loss_sum", state.loss_sum},
                       {"loss_steps", state.loss_steps},
                       {"validation_accuracy", state.validation_accuracy},
                       {"precision", state.precision},
                       {"curve_bytes", log_bytes}};
    Texts texts{{"state", dump(numbers)}};
    if (state.done) texts["curve"] = lines_of(state.log.curve);
    if (state.done && !state.log.history.empty()) texts["history"] = lines_of(state.log.history);
    save_tensors(file, tensors, texts);
    // Any that is later than this one was found damaged, or training would have resumed from it.
    bool spare_wanted = !state.done;
    for (const fs::path& other : folder.checkpoint_files()) {
        if (other > file || (other < file && !std::exchange(spare_wanted, false))) {
            fs::remove(other);
        }
    }
}

std::optional<TrainingState> load_checkpoint(const RunFolder& folder, const NamedTensors& tensors,
                                             const Listener& listener) {
    const std::vector<fs::path> files = folder.checkpoint_files();
    for (const fs::path& file : files) {
        try {
            Texts stored = load_tensors(file, tensors);
            const Json numbers = upgraded_training_state(Json::parse(stored.at("state")));
            TrainingState state{numbers.at("step"),
                                numbers.at("done"),
                                numbers.at("loss_sum"),
                                numbers.at("loss_steps"),
                                numbers.at("validation_accuracy"),
                                numbers.at("precision")};
            state.log = stored.contains("curve")
                            ? checkpoint_log(stored["curve"], stored["history"])
                            : TrainingLog{stored_curve(folder, state.step),
                                          stored_history(folder, state.step)};
            const Json& bytes = numbers.at("curve_bytes");
            if (!bytes.is_null() &&
                bytes != lines_of(state.log.curve).size() + lines_of(state.log.history).size()) {
                listener.warn(fmt::format(
                    "{}{} is missing or damaged, so the curve up to step {} has gaps",
                    folder.curve().string(),
                    fs::exists(folder.history()) ? " or history.jsonl" : "", state.step));
            }
            return state;
        } catch (const DamagedFile& error) {
            listener.warn(fmt::format(
                "{}; {}", error.what(),
                &file == &files.back() ? "there is no earlier checkpoint, so training starts again"
                                       : "using the checkpoint before it"));
        }
    }
    return std::nullopt;
}

}  // namespace tomnn::host
