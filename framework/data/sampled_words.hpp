#pragma once

#include "data/dataset.hpp"

namespace tomnn::host {

/// For a task that does not list its words. A split of over 20,000 examples is read until that
/// many in a row bring no new word. Unless answers are `sequences`, a label of training is one
/// word.
void add_sampled_words(const Dataset& data, bool sequences, Lexicon& lexicon);

}  // namespace tomnn::host
