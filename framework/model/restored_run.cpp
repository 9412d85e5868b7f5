#include "model/restored_run.hpp"

#include <fmt/format.h>

#include "model/tensor_file.hpp"

namespace tomnn::host {

StoredVocabulary trained_vocabulary(const RunFolder& run, const Plugin& model) {
    if (rebuild_since(run.read_identity(), "model", model.build) != Rebuild::edit)
        return StoredVocabulary::load(run);
    throw InputError(
        fmt::format("{} has changed since it trained {}. Restore the earlier build, or give these "
                    "weights to the new code as a run of its own, with train.start_from",
                    model.label, run.path.string()));
}

RestoredRun::RestoredRun(const CheckpointRef& saved, const RunSpec& spec, c10::Device device,
                         const Listener& listener)
    : vocab(trained_vocabulary(saved.run, *spec.model.plugin)), network(spec, vocab.size, device) {
    load_weights(saved.file, network.state(), listener);
}

}  // namespace tomnn::host
