#pragma once

// Linear models that see only part of a question. What they reach, the rest is not needed for.

#include "readers.hpp"

namespace data_file {

/// For each of `scored`, the answers of the quick models, as shortcuts. They learn from the stories
/// of `training` that `scored` lacks. If those are too few, `scored` is cut into five parts by
/// story, and each part is answered from the other four. With too few stories for that, there are
/// no rules.
std::vector<std::vector<tomnn::Rule>> quick_model_rules(const Items& scored, const Items& training,
                                                        const std::string& cluster_tag);

}  // namespace data_file
