// The least that a model can be: a LibTorch module with forward(), and no cost().

#include <ATen/ATen.h>
#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include "tomnn/nn/model.hpp"

namespace {

using namespace tomnn;

class Plain : public nn::Model {
  public:
    static Options options() { return {Option::integer("width", 32, "Of the state.")}; }

    explicit Plain(const ModelSetup& setup) {
        const std::int64_t width = setup.settings.integer("width");
        embedding_ =
            register_module("embedding", torch::nn::Embedding(setup.vocabulary_size, width));
        lstm_ = register_module(
            "lstm", torch::nn::LSTM(torch::nn::LSTMOptions(width, width).batch_first(true)));
        head_ = register_module("head", torch::nn::Linear(width, setup.vocabulary_size));
    }

    nn::Tensor forward(const nn::Batch& batch) override {
        return head_(batch.read(std::get<0>(lstm_(embedding_(batch.tokens)))));
    }

  private:
    torch::nn::Embedding embedding_ = nullptr;
    torch::nn::LSTM lstm_ = nullptr;
    torch::nn::Linear head_ = nullptr;
};

}  // namespace

TOMNN_MODEL(Plain, "plain_model", "An LSTM")
