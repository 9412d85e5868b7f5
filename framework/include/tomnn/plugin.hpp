#pragma once

// Ends a task or evaluator plugin:
//
//     TOMNN_TASK(MyTask, "my_task", "One line on what it is")
//
// The class needs `static tomnn::Options options()` and a constructor from its setup struct. The
// library must be called my_task.so. Models have TOMNN_MODEL, in nn/model.hpp.

#include <cstdint>
#include <memory>

#include "tomnn/error.hpp"
#include "tomnn/evaluator.hpp"
#include "tomnn/options.hpp"
#include "tomnn/random.hpp"
#include "tomnn/task.hpp"

namespace tomnn {

/// A host loads plugins of its own API version, and tells others to rebuild.
inline constexpr std::uint32_t api_major = 1;
inline constexpr std::uint32_t api_minor = 4;
/// The tomnn that these headers are of.
inline constexpr const char* tomnn_release = "1.8.0";

/// Which standard library lays out strings and containers: 1 is libstdc++'s C++11 ABI, 0 its old
/// one, 2 anything else.
#if defined(_GLIBCXX_USE_CXX11_ABI) && !defined(_GLIBCXX_DEBUG)
inline constexpr std::uint32_t cxx_abi = _GLIBCXX_USE_CXX11_ABI;
#else
inline constexpr std::uint32_t cxx_abi = 2;
#endif

namespace nn {
class Model;
}

struct ModelSetup {
    const Settings& settings;
    std::int64_t vocabulary_size;
    /// Twice the longest input in a sample of every split, rounded up: room for higher orders.
    std::int64_t positions;
    std::uint64_t seed;  ///< of the initial weights; LibTorch's generator is seeded with it too
    /// 1 for weights that tomnn 1.6 or earlier began, which go on with the formulas that they were
    /// trained with.
    std::int64_t arithmetic_version = 2;
};

/// What a model takes, worked out without building it. FLOPs are those of one forward pass.
struct ModelCost {
    std::int64_t parameters = 0;
    double flops_per_token = 0;
    double flops_per_readout = 0;
    double saved_floats_per_token = 0;  ///< kept for the backward pass
    /// The same under activation checkpointing; 0 for a model that does not support it.
    double checkpointed_floats_per_token = 0;
};

/// A plugin sets the members of its kind.
struct Factories {
    Options (*options)() = nullptr;
    std::unique_ptr<Task> (*task)(const TaskSetup&) = nullptr;
    std::unique_ptr<Evaluator> (*evaluator)(const EvaluatorSetup&) = nullptr;
    std::shared_ptr<nn::Model> (*model)(const ModelSetup&) = nullptr;
    ModelCost (*model_cost)(const ModelSetup&) = nullptr;
    bool packed_rows = false;
    std::vector<std::string> (*test_time_options)() = nullptr;  ///< of a model; since API 1.2
};

/// What the C entry point `tomnn_plugin` returns. The host checks all of it before any C++ call.
struct Handshake {
    std::uint32_t api_major;
    std::uint32_t api_minor;
    std::uint32_t cxx_abi;
    std::uint32_t libtorch_major;  ///< 0 for a plugin that does not use LibTorch
    std::uint32_t libtorch_minor;
    const char* kind;  ///< "task", "model" or "evaluator"
    const char* name;
    const char* summary;
    const Factories* factories;
    const char* release = tomnn_release;
};

template <class Interface, class Plugin, class Setup>
std::unique_ptr<Interface> make_plugin(const Setup& setup) {
    return std::make_unique<Plugin>(setup);
}

}  // namespace tomnn

#define TOMNN_ENTRY_POINT(kind, name, summary, torch_major, torch_minor, ...)                  \
    extern "C" __attribute__((visibility("default"))) const tomnn::Handshake* tomnn_plugin() { \
        static const tomnn::Factories factories{__VA_ARGS__};                                  \
        static const tomnn::Handshake handshake{tomnn::api_major,                              \
                                                tomnn::api_minor,                              \
                                                tomnn::cxx_abi,                                \
                                                torch_major,                                   \
                                                torch_minor,                                   \
                                                kind,                                          \
                                                name,                                          \
                                                summary,                                       \
                                                &factories};                                   \
        return &handshake;                                                                     \
    }

#define TOMNN_TASK(Class, name, summary)                                       \
    TOMNN_ENTRY_POINT("task", name, summary, 0, 0, .options = &Class::options, \
                      .task = &tomnn::make_plugin<tomnn::Task, Class, tomnn::TaskSetup>)

#define TOMNN_EVALUATOR(Class, name, summary)                         \
    TOMNN_ENTRY_POINT(                                                \
        "evaluator", name, summary, 0, 0, .options = &Class::options, \
        .evaluator = &tomnn::make_plugin<tomnn::Evaluator, Class, tomnn::EvaluatorSetup>)
