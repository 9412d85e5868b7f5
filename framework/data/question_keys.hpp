#pragma once

// Questions are compared as a model reads them: two texts that give the same tokens are one.

#include <cstdint>
#include <vector>

#include "data/vocabulary.hpp"

namespace tomnn::host {

/// 64-bit hashes of an example's tokens. Runs store them, so the hash must not change.
struct QuestionKeys {
    QuestionKeys() = default;
    QuestionKeys(const Vocabulary& vocabulary, const Example& example);

    std::uint64_t story = 0;               ///< of the context; 0 if that is empty
    std::vector<std::uint64_t> questions;  ///< of the context with each prompt
};

}  // namespace tomnn::host
