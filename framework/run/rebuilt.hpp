#pragma once

#include "store/folder.hpp"

namespace tomnn::host {

/// For plugins that an upgrade of tomnn had rebuilt, whose checksums therefore say nothing. It is
/// an InputError unless the task gives the stored run's training data and first test questions, and
/// the model its probabilities for those.
void require_same_behaviour(const RunFolder& run, const RunSpec& spec);

}  // namespace tomnn::host
