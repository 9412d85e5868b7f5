#include "nn/stack/body.hpp"

namespace tomnn::nn {

Design::Design(MakeBlock make_block) : choices_(std::make_shared<Choices>(std::move(make_block))) {}

Design Design::with(const std::function<void(Choices&)>& change) const {
    const auto changed = std::make_shared<Choices>(*choices_);
    change(*changed);
    Design design = *this;
    design.choices_ = changed;
    return design;
}

Design Design::rotary(double base) const {
    return with([=](Choices& choices) {
        choices.positions = Positions::rotary;
        choices.rotary_base = base;
    });
}

Design Design::alibi() const {
    return with([](Choices& choices) { choices.positions = Positions::alibi; });
}

Design Design::learned_positions(std::int64_t least) const {
    return with([=](Choices& choices) {
        choices.positions = Positions::learned;
        choices.least_positions = least;
    });
}

Design Design::layer_norm() const {
    return with([](Choices& choices) { choices.layer_norm = true; });
}

Design Design::layers(std::int64_t count) const {
    TORCH_CHECK(count >= 1, "a stack needs at least one layer");
    return with([=](Choices& choices) { choices.layers = count; });
}

Design Design::loops(std::int64_t count) const {
    TORCH_CHECK(count >= 1, "a stack runs its blocks at least once");
    return with([=](Choices& choices) { choices.loops = count; });
}

Design Design::dropout(double rate) const {
    return with([=](Choices& choices) { choices.dropout = rate; });
}

}  // namespace tomnn::nn
