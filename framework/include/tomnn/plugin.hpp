#pragma once

// Ends a task or evaluator plugin:
//
//     TOMNN_TASK(MyTask, "my_task", "One line on what it is")
//
// The class needs `static tomnn::Options options()` and a constructor from its setup struct. The
// library must be called my_task.so. Models have TOMNN_MODEL, in nn/model.hpp.

#include <cstdint>

#include "tomnn/detail/entry_point.hpp"
#include "tomnn/error.hpp"
#include "tomnn/evaluator.hpp"
#include "tomnn/options.hpp"
#include "tomnn/random.hpp"
#include "tomnn/task.hpp"

namespace tomnn {

struct ModelSetup {
    const Settings& settings;
    std::int64_t vocabulary_size;
    /// Twice the longest input in a sample of every split, rounded up: room for higher orders.
    std::int64_t positions;
    std::uint64_t seed;  ///< of the initial weights; LibTorch's generator is seeded with it too
};

/// What a model takes, for `tomnn plan`. FLOPs are those of one forward pass.
struct ModelCost {
    std::int64_t parameters = 0;
    double flops_per_token = 0;
    double flops_per_readout = 0;
    double saved_floats_per_token = 0;  ///< kept for the backward pass
    /// The same under activation checkpointing; 0 for a model that does not support it.
    double checkpointed_floats_per_token = 0;
    bool packed_rows = false;  ///< whether a context counts once: see nn::Model::packed_rows
    /// The most that one operation holds besides, for a moment, where it is plain LibTorch.
    double plain_scratch_floats_per_token = 0;
};

}  // namespace tomnn

#define TOMNN_TASK(Class, name, summary)                                       \
    TOMNN_ENTRY_POINT("task", name, summary, 0, 0, .options = &Class::options, \
                      .task = &tomnn::detail::make_plugin<tomnn::Task, Class, tomnn::TaskSetup>)

#define TOMNN_EVALUATOR(Class, name, summary)                         \
    TOMNN_ENTRY_POINT(                                                \
        "evaluator", name, summary, 0, 0, .options = &Class::options, \
        .evaluator = &tomnn::detail::make_plugin<tomnn::Evaluator, Class, tomnn::EvaluatorSetup>)
