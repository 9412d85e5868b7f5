#pragma once

// What the host and evaluators must agree on: which questions are scored, which of them belong
// together, and what a guess is worth.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/evaluator.hpp"

namespace tomnn {

/// From a rank, 0 to `count` - 1, to the index of an example, in rising order. Every example is as
/// likely to be taken, whatever the order of the split. The sample depends on no seed, so runs
/// on the same data get the same questions. `count` is at most `split.examples`.
std::function<std::int64_t(std::int64_t)> sample_of(const Task& task, const Split& split,
                                                    std::int64_t count);

/// How the name of a cluster starts if it is one story. Its questions may be copies of one
/// another, so where scores show no variance that could tell, each story counts once.
inline constexpr std::string_view story_cluster = "story:";

/// The cluster of a question about example `index`: its value of the split's cluster tag, or else
/// its story. That is the context, unless Task::story() gives another or the context is empty.
std::string cluster_of(const Task& task, const Split& split, std::int64_t index,
                       const Example& example, const Question& question);

/// The same for the same text, in any run.
std::string question_id(const Example& example, const Question& question);

/// One over the number of different choices; 0 without any.
double chance_of(const Question& question);

/// How likely `rule` is to give `answer`.
double chance_of(const Question& question, const Rule& rule, const std::string& answer);

/// What the model gave the right answer.
double probability_of_answer(const Question& question, const Prediction& prediction);

}  // namespace tomnn
