#pragma once

// Ends a model plugin:
//
//     TOMNN_MODEL(MyModel, "my_model", "One line on what it is")
//
// The class needs `static tomnn::Options options()` and a constructor from tomnn::ModelSetup, which
// is the place to reject options that do not fit together. Two more static members are optional:
//
// - `tomnn::ModelCost cost(const tomnn::ModelSetup&)`. Without it, the host builds the model on
//   memory that is never filled, and counts what a few tokens take.
// - `std::vector<std::string> test_time_options()` names options that change no parameter's shape,
//   and that `tomnn evaluate` can therefore set.

#include <torch/nn/module.h>
#include <torch/version.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tomnn/nn/batch.hpp"
#include "tomnn/plugin.hpp"

namespace tomnn::nn {

class Stack;

struct HuggingFaceModel {
    std::map<std::string, Value> config;
    std::map<std::string, Tensor> weights;
    /// In place of the weights, for a model that writes its own files. `config` has what the host
    /// adds to their config.json.
    std::function<void(const std::filesystem::path& folder, const std::string& config)> save = {};
};

/// The side of a pretrained model that has a tokeniser of its own. The host then gives it text,
/// and the ids in its batches are those of that tokeniser.
class TextModel {
  public:
    /// A question and its answer.
    struct Tokens {
        std::vector<std::int64_t> ids;
        std::size_t in_answer;
    };

    virtual ~TextModel() = default;
    virtual std::int64_t vocabulary_size() const = 0;
    /// These two give one for each question, in order.
    virtual std::vector<Tokens> tokenize(std::span<const Example> examples) const = 0;
    virtual std::vector<Prediction> predict(std::span<const Example> examples) = 0;
};

/// What a weight is for. Muon updates the matrices, and leaves the rest to AdamW.
enum class ParameterRole : std::uint8_t { embedding, head, matrix, vector };

/// Only forward() is required.
class Model : public torch::nn::Module {
  public:
    /// Logits of the token after each read-out: [readouts, vocabulary].
    virtual Tensor forward(const Batch& batch) = 0;
    /// Whether it follows `positions`, `previous` and `ends`, and so takes rows that are trees.
    virtual bool packed_rows() const { return false; }
    /// For probes: the embedding, then each layer's output, [readouts, width] each.
    virtual std::vector<Tensor> hidden_states(const Batch& /*batch*/) { return {}; }
    /// What the last forward() adds to the mean loss in training, such as the loss that balances
    /// experts; undefined for nothing.
    virtual Tensor extra_loss() { return {}; }
    /// Numbers about the last forward() in training, by name, for the run's curve.
    virtual std::map<std::string, Tensor> logged_scalars() { return {}; }
    /// Of one of named_parameters(). By default a weight with "embed" in its name is an embedding,
    /// one under a name that ends in "head" is the head, and any other of two dimensions a matrix.
    virtual ParameterRole role(const std::string& name) const;
    /// How many numbers it must keep of `length` tokens to go on to the next: a cache of keys and
    /// values, or a recurrent state. By default that is counted for a stack, and else not known.
    virtual std::optional<std::int64_t> state_size(std::int64_t length);
    /// For `tomnn export`, which refuses a model that gives no weights here.
    virtual HuggingFaceModel hugging_face() const { return {}; }
    virtual TextModel* text_model() { return nullptr; }
    /// The stack that does all of its crossing between tokens, if one does. With that, the host
    /// caches its decoding, and evaluators can look inside.
    virtual Stack* inner_stack() { return nullptr; }
};

}  // namespace tomnn::nn

namespace tomnn::detail {

using MakeModel = std::function<std::shared_ptr<nn::Model>(const ModelSetup&)>;
ModelCost count_cost(const MakeModel& make, const ModelSetup& setup);

template <class Plugin>
std::shared_ptr<nn::Model> make_model(const ModelSetup& setup) {
    return std::make_shared<Plugin>(setup);
}

template <class Plugin>
ModelCost cost_of(const ModelSetup& setup) {
    if constexpr (requires { Plugin::cost(setup); }) {
        ModelCost cost = Plugin::cost(setup);
        cost.packed_rows = cost.packed_rows || std::is_convertible_v<Plugin*, nn::Stack*>;
        return cost;
    } else {
        return count_cost(&make_model<Plugin>, setup);
    }
}

template <class Plugin>
std::vector<std::string> test_time_options_of() {
    if constexpr (requires { Plugin::test_time_options(); }) return Plugin::test_time_options();
    return {};
}

}  // namespace tomnn::detail

#define TOMNN_MODEL(Class, name, summary)                                                     \
    TOMNN_ENTRY_POINT("model", name, summary, TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR,       \
                      .options = &Class::options, .model = &tomnn::detail::make_model<Class>, \
                      .model_cost = &tomnn::detail::cost_of<Class>,                           \
                      .test_time_options = &tomnn::detail::test_time_options_of<Class>)
