#pragma once

// Answers of several tokens. The model is given the context and the prompt, and writes all else.

#include "data/choice_filter.hpp"
#include "eval/decoder.hpp"

namespace tomnn::host {

/// A question and what follows it may take `room` tokens.
std::vector<Prediction> answer_in_sequences(Decoder& decoder, const Vocabulary& vocabulary,
                                            const ChoiceFilter& choice_filter, std::int64_t room,
                                            std::span<const Example> examples);

}  // namespace tomnn::host
