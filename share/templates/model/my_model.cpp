// A gated recurrent network in plain LibTorch.

#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include <tomnn/nn/model.hpp>

namespace {

using namespace tomnn;

class Gru : public nn::Model {
  public:
    static Options options() {
        return {Option::integer("width", 64, "Size of the state.").range(1, 8192)};
    }

    // For 'tomnn plan', which must not build the model. 'tomnn check' verifies the count.
    static ModelCost cost(const ModelSetup& setup) {
        const std::int64_t width = setup.settings.integer("width");
        return {.parameters = 6 * width * (width + 1) + (2 * width + 1) * setup.vocabulary_size,
                .flops_per_token = static_cast<double>(12 * width * width)};
    }

    explicit Gru(const ModelSetup& setup) {
        using namespace torch::nn;
        const std::int64_t width = setup.settings.integer("width");
        embedding_ = register_module("embedding", Embedding(setup.vocabulary_size, width));
        gru_ = register_module("gru", GRU(GRUOptions(width, width).batch_first(true)));
        head_ = register_module("head", Linear(width, setup.vocabulary_size));
    }

    nn::Tensor forward(const nn::Batch& batch) override {
        const nn::Tensor words = embedding_(batch.tokens);   // [rows, length, width]
        const nn::Tensor states = std::get<0>(gru_(words));  // [rows, length, width]
        return head_(batch.read(states));                    // [readouts, vocabulary]
    }

  private:
    torch::nn::Embedding embedding_ = nullptr;
    torch::nn::GRU gru_ = nullptr;
    torch::nn::Linear head_ = nullptr;
};

}  // namespace

TOMNN_MODEL(Gru, "my_model", "A gated recurrent network")
