#pragma once

#include <map>
#include <memory>
#include <string>

#include "data/setup.hpp"
#include "model/batching.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::host {

using nn::Tensor;
using NamedTensors = std::map<std::string, Tensor>;

/// A model on its device, with calls into it checked and its plugin named in any failure.
class LoadedModel {
  public:
    LoadedModel(const Plugin& plugin, const ModelSetup& setup, c10::Device device)
        : LoadedModel(plugin, std::make_shared<ModelRequest>(setup), device) {}
    LoadedModel(const RunSpec& spec, const ModelSize& size, c10::Device device)
        : LoadedModel(*spec.model.plugin, std::make_shared<ModelRequest>(spec, size), device) {}

    nn::Model& model() const { return *model_; }
    const std::string& label() const { return plugin_->label; }
    c10::Device device() const { return device_; }
    std::int64_t positions() const { return request_->setup.positions; }
    std::int64_t vocabulary_size() const {
        return text() != nullptr ? text()->vocabulary_size() : request_->setup.vocabulary_size;
    }
    /// Null for a model that reads the tokens of the task's vocabulary.
    nn::TextModel* text() const { return model_->text_model(); }
    /// For a model with text(): a row for each question. Its targets are the tokens of its answer,
    /// or only the first of them.
    LabelledBatch pack_text(Batcher& batcher, std::span<const Example> examples,
                            bool whole_answers) const;
    /// Whether its rows are trees. If not, each is one question, and is padded.
    bool takes_trees() const { return model_->packed_rows(); }
    /// Null for a model that is not built on one.
    nn::Stack* stack() const { return model_->inner_stack(); }
    /// For the rows that the model takes, with a read-out at each answer or at each token.
    Batcher batcher(const Vocabulary& vocabulary, bool every_token = false) const;

    /// [readouts, vocabulary], in fp32.
    Tensor logits(const nn::Batch& batch) const;
    /// See nn::Model::extra_loss.
    Tensor extra_loss() const;
    /// See nn::Model::logged_scalars. Each is one number in fp32, without a gradient.
    NamedTensors logged_scalars() const;
    void backward(const Tensor& loss) const;

    /// What the model said, while it was built, of options that it cannot honour.
    const std::vector<std::string>& remarks() const { return request_->remarks; }

    /// Parameters and buffers. A tied weight is there once.
    NamedTensors state() const;
    std::vector<std::pair<std::string, Tensor>> trainable() const;
    /// Whether it holds one of LibTorch's recurrent modules, which on a GPU are cuDNN's.
    bool has_library_rnn() const;

  private:
    LoadedModel(const Plugin& plugin, std::shared_ptr<ModelRequest> request, c10::Device device);

    const Plugin* plugin_;
    std::shared_ptr<ModelRequest> request_;
    c10::Device device_;
    std::shared_ptr<nn::Model> model_;
};

}  // namespace tomnn::host
