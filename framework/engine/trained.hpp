#pragma once

#include "engine/network.hpp"
#include "host/folder.hpp"

namespace tomnn::engine {

/// vocabulary.json: what a model took from the data that it was trained on.
struct StoredVocabulary {
    host::Vocabulary vocabulary;
    host::ModelSize size;
    std::vector<std::int64_t> untrained;

    void save(const host::RunFolder& folder) const;
    static StoredVocabulary load(const host::RunFolder& folder);
};

/// A run's model, back from its folder.
struct Trained {
    Trained(const host::RunFolder& folder, const host::RunSpec& spec, c10::Device device);

    StoredVocabulary words;
    Network network;
};

}  // namespace tomnn::engine
