#pragma once

// The LLaMA decoder, shared by the plugins llama and canon.

#include <cstdint>
#include <memory>
#include <vector>

#include "tomnn/nn/layers.hpp"
#include "tomnn/nn/model.hpp"
#include "tomnn/nn/shape.hpp"

namespace llama {

using tomnn::nn::Batch;
using tomnn::nn::DistinctTokens;
using tomnn::nn::Tensor;

struct Config : tomnn::nn::Shape {
    /// With `taps` above 0, each attention reads through a short convolution.
    Config(const tomnn::ModelSetup& setup, std::int64_t taps);
    static tomnn::Options options();
    tomnn::ModelCost cost() const;

    tomnn::nn::Heads attention;
    double rotary_base;
    std::int64_t positions;
    std::int64_t taps;
};

struct Block : torch::nn::Module {
    explicit Block(const Config& config);
    Tensor attention_input(const Tensor& x, const Batch& batch,
                           const DistinctTokens& distinct) const;
    Tensor add_feed_forward(const Tensor& x) const;

    std::shared_ptr<tomnn::nn::RmsNorm> attention_norm;
    Tensor convolution;
    std::shared_ptr<tomnn::nn::SelfAttention> attention;
    std::shared_ptr<tomnn::nn::RmsNorm> feed_forward_norm;
    std::shared_ptr<tomnn::nn::SwiGlu> feed_forward;
};

class Decoder : public tomnn::nn::Model,
                public tomnn::nn::PackedRows,
                public tomnn::nn::ShowsStates {
  public:
    Decoder(const Config& config, std::uint64_t seed);
    Tensor forward(const Batch& batch) override;
    std::vector<Tensor> hidden_states(const Batch& batch) override;

  protected:
    Config config_;
    Tensor embedding_;
    std::vector<std::shared_ptr<Block>> blocks_;
    std::shared_ptr<tomnn::nn::RmsNorm> norm_;
    Tensor head_;  // undefined when tied

  private:
    Tensor run(const Batch& batch, std::vector<Tensor>* states);
    Tensor attend(std::size_t layer, const Tensor& x, const Batch& batch,
                  const DistinctTokens& distinct) const;
    void start_local();

    Tensor rotary_;
};

}  // namespace llama
