#pragma once

#include "engine/listener.hpp"
#include "engine/network.hpp"
#include "host/training_record.hpp"

namespace tomnn::engine {

/// A run's model, back from its folder.
struct Trained {
    Trained(const host::RunFolder& folder, const host::RunSpec& spec, c10::Device device,
            const Listener& listener);

    host::StoredVocabulary words;
    Network network;
};

}  // namespace tomnn::engine
