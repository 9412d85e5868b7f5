#include "engine/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/tensor_file.hpp"

namespace tomnn::engine {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> newest_first(const host::RunFolder& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder.checkpoints(), absent)) {
        const std::string name = entry.path().filename().string();
        const bool ours =
            name.size() == 27 && name.starts_with("step-") && name.ends_with(".safetensors");
        if (ours && name.find_first_not_of("0123456789", 5) == 15) files.push_back(entry.path());
    }
    std::ranges::sort(files, std::greater());
    return files;
}

}  // namespace

void save_checkpoint(const host::RunFolder& folder, const TrainingState& state,
                     const NamedTensors& tensors) {
    const fs::path file = folder.checkpoints() / fmt::format("step-{:010}.safetensors", state.step);
    const host::Json numbers{{"step", state.step},
                             {"done", state.done},
                             {"loss_sum", state.loss_sum},
                             {"loss_steps", state.loss_steps},
                             {"validation_accuracy", state.validation_accuracy}};
    save_tensors(file, tensors, {{"state", host::dump(numbers)}, {"curve", state.curve}});
    // Any that is later than this one was found damaged, or training would have resumed from it.
    bool spare_wanted = !state.done;
    for (const fs::path& other : newest_first(folder)) {
        if (other > file || (other < file && !std::exchange(spare_wanted, false))) {
            fs::remove(other);
        }
    }
}

std::optional<TrainingState> load_checkpoint(const host::RunFolder& folder,
                                             const NamedTensors& tensors,
                                             const Listener& listener) {
    const std::vector<fs::path> files = newest_first(folder);
    for (const fs::path& file : files) {
        try {
            const Texts stored = load_tensors(file, tensors);
            const host::Json numbers = host::Json::parse(stored.at("state"));
            return TrainingState{numbers.at("step"),
                                 numbers.at("done"),
                                 numbers.at("loss_sum"),
                                 numbers.at("loss_steps"),
                                 numbers.at("validation_accuracy"),
                                 stored.at("curve")};
        } catch (const DamagedFile& error) {
            listener.warn(fmt::format(
                "{}; {}", error.what(),
                &file == &files.back() ? "there is no earlier checkpoint, so training starts again"
                                       : "using the checkpoint before it"));
        }
    }
    return std::nullopt;
}

}  // namespace tomnn::engine
