#pragma once

#include "model/loaded_model.hpp"
#include "store/checkpoint_ref.hpp"
#include "store/training_record.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// It is an InputError if `model` has been edited since it trained the run.
StoredVocabulary trained_vocabulary(const RunFolder& run, const Plugin& model);

/// A run's model, back from its folder.
struct RestoredRun {
    RestoredRun(const CheckpointRef& saved, const RunSpec& spec, c10::Device device,
                const Listener& listener);

    StoredVocabulary vocab;
    LoadedModel network;
};

}  // namespace tomnn::host
