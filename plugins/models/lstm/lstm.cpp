// Stacked LSTMs with one feed-forward layer on top. It is plain LibTorch on padded rows.

#include <ATen/ATen.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>

#include <string>

#include "tomnn/nn/model.hpp"
#include "tomnn/nn/shape.hpp"
#include "tomnn/remarks.hpp"

namespace {

using namespace tomnn;
using nn::Tensor;

class Lstm : public nn::Model {
  public:
    static Options options() { return nn::shape_options(); }

    /// oneDNN's LSTM keeps more for the backward pass than the host's own count would see.
    static ModelCost cost(const ModelSetup& setup) {
        const nn::Shape shape(setup);
        if (shape.heads != Settings("", options()).integer("heads")) {
            remark(setup.settings, "heads", "has no effect: lstm has no attention");
        }
        if (shape.initialization == "local") {
            remark(setup.settings, "initialization",
                   "gives the weights of \"kaiming_uniform\" here: lstm has no attention");
        }
        const std::int64_t width = shape.width;
        const std::int64_t top = 2 * width * shape.feed_forward;
        return {.parameters = shape.layers * 8 * width * (width + 1) + top + shape.feed_forward +
                              width + (shape.tied_head ? 1 : 2) * shape.vocabulary * width,
                .flops_per_token = static_cast<double>(shape.layers * 16 * width * width),
                .flops_per_readout = static_cast<double>(2 * (top + width * shape.vocabulary)),
                .saved_floats_per_token = static_cast<double>(shape.layers * 17 * width)};
    }

    explicit Lstm(const ModelSetup& setup) {
        const nn::Shape shape(setup);
        embedding_ = register_parameter("embedding", at::empty({shape.vocabulary, shape.width}));
        for (std::int64_t layer = 0; layer < shape.layers; ++layer) {
            const auto layout = torch::nn::LSTMOptions(shape.width, shape.width).batch_first(true);
            layers_.emplace_back(
                register_module("lstm" + std::to_string(layer), torch::nn::LSTM(layout)));
        }
        up_ = register_module("up", torch::nn::Linear(shape.width, shape.feed_forward));
        down_ = register_module("down", torch::nn::Linear(shape.feed_forward, shape.width));
        if (!shape.tied_head) head_ = register_parameter("head", at::empty_like(embedding_));
        nn::initialize(*this, shape.initialization, setup.seed);

        const at::NoGradGuard no_gradient;
        for (const auto& layer : layers_) {  // forget gates start open
            layer->named_parameters()["bias_ih_l0"].chunk(4)[1].fill_(1);
        }
    }

    Tensor forward(const nn::Batch& batch) override {
        const Tensor x = hidden_states(batch).back();  // [readouts, width]
        return at::linear(x + down_(at::gelu(up_(x))), head_.defined() ? head_ : embedding_);
    }

    std::vector<Tensor> hidden_states(const nn::Batch& batch) override {
        Tensor x = at::embedding(embedding_, batch.tokens);  // [rows, length, width]
        std::vector<Tensor> states{batch.read(x)};
        for (auto& layer : layers_) {
            x = std::get<0>(layer(x));
            states.push_back(batch.read(x));
        }
        return states;
    }

    std::optional<std::int64_t> state_size(std::int64_t /*length*/) override {
        return 2 * std::ssize(layers_) * embedding_.size(1);
    }

  private:
    Tensor embedding_;
    std::vector<torch::nn::LSTM> layers_;
    torch::nn::Linear up_ = nullptr, down_ = nullptr;
    Tensor head_;  // undefined when tied
};

}  // namespace

TOMNN_MODEL(Lstm, "lstm", "Recurrent network without attention")
