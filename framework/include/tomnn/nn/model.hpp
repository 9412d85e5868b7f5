#pragma once

// Ends a model plugin:
//
//     TOMNN_MODEL(MyModel, "my_model", "One line on what it is")
//
// The class needs `static tomnn::Options options()`, a constructor from tomnn::ModelSetup and,
// unless it is an nn::Stack, `static tomnn::ModelCost cost(const tomnn::ModelSetup&)`. The host
// calls cost() before any work starts, so that is the place to reject options that do not fit
// together; for a stack, the constructor is. `static std::vector<std::string> test_time_options()`
// may name options that change no parameter's shape, and that `tomnn evaluate` can therefore set.

#include <torch/nn/module.h>
#include <torch/version.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tomnn/nn/batch.hpp"
#include "tomnn/plugin.hpp"

namespace tomnn::nn {

class Model : public torch::nn::Module {
  public:
    /// Logits of the token after each read-out: [readouts, vocabulary].
    virtual Tensor forward(const Batch& batch) = 0;
};

// Optional interfaces, which a model may also derive from.

/// The model follows `positions`, `previous` and `ends`, so it takes rows that are trees.
class PackedRows {
  public:
    virtual ~PackedRows() = default;
};

class ShowsStates {
  public:
    virtual ~ShowsStates() = default;
    /// The embedding, then each layer's output: [readouts, width] each.
    virtual std::vector<Tensor> hidden_states(const Batch& batch) = 0;
};

struct HuggingFaceModel {
    std::map<std::string, Value> config;
    std::map<std::string, Tensor> weights;
};

class HuggingFaceExport {
  public:
    virtual ~HuggingFaceExport() = default;
    virtual HuggingFaceModel hugging_face() const = 0;
};

template <class Plugin>
std::shared_ptr<Model> make_model(const ModelSetup& setup) {
    return std::make_shared<Plugin>(setup);
}

template <class Plugin>
ModelCost cost_of_model(const ModelSetup& setup) {
    if constexpr (requires { Plugin::cost(setup); }) {
        return Plugin::cost(setup);
    } else {
        static_assert(
            requires { &Plugin::derived_cost; },
            "a model needs a static cost(), unless it is an nn::Stack");
        return Plugin::derived_cost(&make_model<Plugin>, setup);
    }
}

template <class Plugin>
std::vector<std::string> test_time_options_of() {
    if constexpr (requires { Plugin::test_time_options(); }) return Plugin::test_time_options();
    return {};
}

}  // namespace tomnn::nn

#define TOMNN_MODEL(Class, name, summary)                                                 \
    TOMNN_ENTRY_POINT("model", name, summary, TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR,   \
                      .options = &Class::options, .model = &tomnn::nn::make_model<Class>, \
                      .model_cost = &tomnn::nn::cost_of_model<Class>,                     \
                      .packed_rows = std::is_base_of_v<tomnn::nn::PackedRows, Class>,     \
                      .test_time_options = &tomnn::nn::test_time_options_of<Class>)
