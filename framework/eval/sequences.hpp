#pragma once

// Answers of several tokens. The model is given the context and the prompt, and writes all else.

#include "data/contest.hpp"
#include "eval/decoder.hpp"

namespace tomnn::host {

/// What goes with a Prediction, where a model writes.
struct Writing {
    std::string scratchpad = {};
    bool out_of_room = false;  ///< it never came to its answer, which is therefore wrong
};

struct Answered {
    std::vector<Prediction> predictions;
    std::vector<Writing> writings = {};  ///< as many, or none
};

/// A question and what follows it may take `room` tokens.
Answered answer_in_sequences(Decoder& decoder, const Vocabulary& vocabulary, const Contest& contest,
                             std::int64_t room, std::span<const Example> examples);

}  // namespace tomnn::host
