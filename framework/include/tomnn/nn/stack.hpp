#pragma once

// The backbone of a model: an embedding, blocks, a norm and a head. A model on it says what a block
// is, and gets the shared options, the local start, hidden states, checkpointing and the
// speed of the built-in models.

#include <cstdint>
#include <functional>
#include <memory>

#include "tomnn/nn/model.hpp"
#include "tomnn/nn/parts.hpp"

namespace tomnn::nn {

/// By default: model.layers blocks, run once, with no positions, no dropout and a last RMSNorm.
class Design {
  public:
    using MakeBlock = std::function<std::shared_ptr<Block>(const ModelSetup&, std::int64_t layer)>;
    explicit Design(MakeBlock make_block) : make_block_(std::move(make_block)) {}
    template <class Layer>
    static Design of() {
        return Design([](const ModelSetup& setup, std::int64_t layer) {
            return std::make_shared<Layer>(setup, layer);
        });
    }

    [[nodiscard]] Design rotary(double base) const {
        return with(&Design::positions_, Positions::rotary).with(&Design::rotary_base_, base);
    }
    [[nodiscard]] Design alibi() const { return with(&Design::positions_, Positions::alibi); }
    /// There are at least `least`, which the model should offer as its option `positions`.
    [[nodiscard]] Design learned_positions(std::int64_t least) const {
        return with(&Design::positions_, Positions::learned).with(&Design::least_positions_, least);
    }
    [[nodiscard]] Design layer_norm() const { return with(&Design::layer_norm_, true); }
    [[nodiscard]] Design layers(std::int64_t count) const { return with(&Design::layers_, count); }
    /// Runs the blocks `count` times over, with the same weights.
    [[nodiscard]] Design loops(std::int64_t count) const { return with(&Design::loops_, count); }
    /// The first `count` blocks run once, before the loops.
    [[nodiscard]] Design prelude(std::int64_t count) const {
        return with(&Design::prelude_, count);
    }
    /// The last `count` blocks run once, after the loops.
    [[nodiscard]] Design coda(std::int64_t count) const { return with(&Design::coda_, count); }
    /// What entered the first iteration is added again before each later one.
    [[nodiscard]] Design input_injection(bool on = true) const {
        return with(&Design::input_injection_, on);
    }
    /// Each step of training draws its number of loops, from `count` up to loops(). 0 for no draw.
    [[nodiscard]] Design fewest_loops(std::int64_t count) const {
        return with(&Design::fewest_loops_, count);
    }
    /// On the embedding, and wherever a block calls Pass::dropout.
    [[nodiscard]] Design dropout(double rate) const { return with(&Design::dropout_, rate); }

  private:
    friend class Stack;
    enum class Positions : std::uint8_t { none, rotary, alibi, learned };

    template <class Member, class Choice>
    Design with(Member Design::* member, Choice choice) const {
        Design next = *this;
        next.*member = choice;
        return next;
    }

    MakeBlock make_block_;
    Positions positions_ = Positions::none;
    double rotary_base_ = 0, dropout_ = 0;
    std::int64_t least_positions_ = 0, loops_ = 1, fewest_loops_ = 0, prelude_ = 0, coda_ = 0;
    std::optional<std::int64_t> layers_;
    bool layer_norm_ = false, input_injection_ = false;
};

/// Its options must include shape_options(). Its parameters are named embedding,
/// position_embedding, block0, block1, ..., norm and head.
class Stack : public Model {
  public:
    Stack(const ModelSetup& setup, const Design& design);
    Tensor forward(const Batch& batch) override;
    /// Under loops, a block has an entry for each time that it runs.
    std::vector<Tensor> hidden_states(const Batch& batch) override;
    /// What leaves each iteration of the loops, before any coda: [readouts, width] each.
    std::vector<Tensor> iteration_states(const Batch& batch);
    /// The last norm and the head, for such states.
    Tensor logits(const Tensor& states) const;
    /// What the blocks gave to Pass::add_loss and to Pass::log.
    Tensor extra_loss() override;
    std::map<std::string, Tensor> logged_scalars() override;

    bool packed_rows() const override { return true; }
    Stack* inner_stack() override { return this; }

    /// How many blocks a token passes through, with all its loops.
    std::int64_t depth() const;

  private:
    friend class Interception;
    struct Body;
    std::shared_ptr<Body> body_;
};

}  // namespace tomnn::nn
