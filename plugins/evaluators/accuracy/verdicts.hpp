#pragma once

// What the accuracies say, in words.

#include <map>

#include "tomnn/findings.hpp"

namespace verdicts {

/// Against the best shortcut, or against chance where that is higher.
tomnn::Sentence on_shortcuts(const std::vector<tomnn::Metric>& metrics,
                             const std::vector<tomnn::Split>& splits);

/// By a rival's name, the model's score on the questions on which that rival is wrong.
using WhereWrong = std::map<std::string, tomnn::Tally>;
/// Empty where no split has rivals.
tomnn::Sentence on_rivals(const std::map<std::string, WhereWrong>& by_split,
                          const std::vector<tomnn::Split>& splits);

inline const std::string beyond_shortcuts_slice = "shortcuts_fail";
/// What the model gets where every shortcut is wrong, on the split where that is least.
tomnn::Sentence beyond_shortcuts(const std::vector<tomnn::Metric>& metrics,
                                 const std::vector<tomnn::Split>& splits);

}  // namespace verdicts
