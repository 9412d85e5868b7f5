#pragma once

// What TOMNN_TASK, TOMNN_MODEL and TOMNN_EVALUATOR expand to. A plugin names nothing in here.

#include <cstdint>
#include <memory>

#include <functional>
#include "tomnn/evaluator.hpp"

namespace tomnn {
struct ModelSetup;
struct ModelCost;
namespace nn {
class Model;
}
}  // namespace tomnn

namespace tomnn::detail {

/// Goes up whenever a public type or virtual table changes. A host loads only its own.
inline constexpr std::uint32_t plugin_abi = 7;
/// The tomnn that these headers are of.
inline constexpr const char* release = "1.13.0";

/// Which standard library lays out strings and containers: 1 is libstdc++'s C++11 ABI, 0 its old
/// one, 2 anything else.
#if defined(_GLIBCXX_USE_CXX11_ABI) && !defined(_GLIBCXX_DEBUG)
inline constexpr std::uint32_t cxx_abi = _GLIBCXX_USE_CXX11_ABI;
#else
inline constexpr std::uint32_t cxx_abi = 2;
#endif

/// A plugin sets the members of its kind.
struct Factories {
    Options (*options)() = nullptr;
    std::function<std::unique_ptr<Task>(const TaskSetup&)> task = {};
    std::function<std::unique_ptr<Evaluator>(const EvaluatorSetup&)> evaluator = {};
    std::function<std::shared_ptr<nn::Model>(const ModelSetup&)> model = {};
    std::function<ModelCost(const ModelSetup&)> model_cost = {};
    std::vector<std::string> (*test_time_options)() = nullptr;
};

/// What the C entry point `tomnn_plugin` returns. The host checks it before any C++ call.
struct EntryPoint {
    std::uint32_t plugin_abi;  ///< stays first, so that every host can read it
    std::uint32_t cxx_abi;
    std::uint32_t libtorch_major;  ///< 0 for a plugin that does not use LibTorch
    std::uint32_t libtorch_minor;
    const char *kind, *name, *summary, *release;
    Factories factories;
};

template <class Interface, class Plugin, class Setup>
std::unique_ptr<Interface> make_plugin(const Setup& setup) {
    return std::make_unique<Plugin>(setup);
}

}  // namespace tomnn::detail

#define TOMNN_ENTRY_POINT(kind, name, summary, torch_major, torch_minor, ...)          \
    extern "C" __attribute__((visibility("default"))) const tomnn::detail::EntryPoint* \
    tomnn_plugin() {                                                                   \
        static const tomnn::detail::EntryPoint entry{tomnn::detail::plugin_abi,        \
                                                     tomnn::detail::cxx_abi,           \
                                                     torch_major,                      \
                                                     torch_minor,                      \
                                                     kind,                             \
                                                     name,                             \
                                                     summary,                          \
                                                     tomnn::detail::release,           \
                                                     {__VA_ARGS__}};                   \
        return &entry;                                                                 \
    }
