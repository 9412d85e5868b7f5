#pragma once

// The backbone of a model: an embedding, blocks, a norm and a head. A model on it says what a block
// is, and gets the shared options, the local start, hidden states, checkpointing, cost() and the
// speed of the built-in models. Since API 1.2.

#include <cstdint>
#include <functional>
#include <memory>

#include "tomnn/nn/model.hpp"
#include "tomnn/nn/parts.hpp"

namespace tomnn::nn {

class Interceptor;

/// By default: model.layers blocks, run once, with no positions, no dropout and a last RMSNorm.
class Design {
  public:
    using MakeBlock = std::function<std::shared_ptr<Block>(const ModelSetup&, std::int64_t layer)>;
    explicit Design(MakeBlock make_block);
    template <class Layer>
    static Design of() {
        return Design([](const ModelSetup& setup, std::int64_t layer) {
            return std::make_shared<Layer>(setup, layer);
        });
    }

    [[nodiscard]] Design rotary(double base) const;
    [[nodiscard]] Design alibi() const;
    /// There are at least `least`, which the model should offer as its option `positions`.
    [[nodiscard]] Design learned_positions(std::int64_t least) const;
    [[nodiscard]] Design layer_norm() const;
    [[nodiscard]] Design layers(std::int64_t count) const;
    /// Runs the blocks `count` times over, with the same weights.
    [[nodiscard]] Design loops(std::int64_t count) const;
    /// On the embedding, and wherever a block calls Pass::dropout.
    [[nodiscard]] Design dropout(double rate) const;

    struct Choices;
    const Choices& choices() const { return *choices_; }

  private:
    Design with(const std::function<void(Choices&)>& change) const;
    std::shared_ptr<const Choices> choices_;
};

/// Its options must include shape_options(). Its parameters are named embedding,
/// position_embedding, block0, block1, ..., norm and head.
class Stack : public Model, public PackedRows, public ShowsStates {
  public:
    Stack(const ModelSetup& setup, const Design& design);
    Tensor forward(const Batch& batch) override;
    /// Under loops, a block has an entry for each time that it runs.
    std::vector<Tensor> hidden_states(const Batch& batch) override;

    /// The cost() of a model that has none of its own. It builds the model on memory that is never
    /// touched, and counts what a few tokens take, with the products skipped.
    static ModelCost derived_cost(std::shared_ptr<Model> (*make)(const ModelSetup&),
                                  const ModelSetup& setup);

    /// For the host, which reads and caches through it. Null ends that.
    void intercept(Interceptor* interceptor);

  private:
    struct Body;
    std::shared_ptr<Body> body_;
};

}  // namespace tomnn::nn
