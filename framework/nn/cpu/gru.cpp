// A GRU over trees.

#include "levels.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

void forward(const Gru& gru, const Levels& levels, const float* turned, const float* gates,
             const float* bias, float* output, float* kept) {
    const Index width = gru.width;
    const Index part = round_up(levels.widest * width, lanes);
    float* before = scratch(Scratch::mixer, 4 * part);
    float* recalled = before + part;
    for (Index level = 0; level < levels.count; ++level) {
        const Index* tokens = levels.sorted + levels.starts[level];
        const Index size = levels.starts[level + 1] - levels.starts[level];
        gather_parents(gru.trees, tokens, size, width, output, before);
        for (Index gate = 0; gate < 3; ++gate) {
            multiply({size,
                      width,
                      width,
                      {before, width, 1},
                      {turned + gate * width * width, width, 1},
                      recalled + gate * part,
                      bias + gate * width});
        }
        for (Index line = 0; line < size; ++line) {
            const Index token = tokens[line];
            each_vector(width, [&](Index at, Index count) {
                const float* given = gates + token * 3 * width + at;
                const float* own = recalled + line * width + at;
                ask_for(given + 3 * width, 3, width);
                const Vector reset = sigmoid(load(given, count) + load(own, count));
                const Vector update = sigmoid(load(given + width, count) + load(own + part, count));
                const Vector recall = load(own + 2 * part, count);
                const Vector fresh =
                    hyperbolic_tangent(load(given + 2 * width, count) + reset * recall);
                const Vector state = load(before + line * width + at, count);
                store(output + token * width + at, fresh + update * (state - fresh), count);
                if (kept == nullptr) return;
                float* to = kept + token * Gru::kept_parts * width + at;
                ask_for(to + Gru::kept_parts * width, Gru::kept_parts, width);
                store(to, state, count);
                store(to + width, reset, count);
                store(to + 2 * width, update, count);
                store(to + 3 * width, fresh, count);
                store(to + 4 * width, recall, count);
            });
        }
    }
}

void backward(const Gru& gru, const Levels& levels, const float* kept, const float* gradient,
              float* to_gates, float* to_recalled) {
    const Index width = gru.width;
    const Index part = round_up(levels.widest * width, lanes);
    Parts parts{scratch(Scratch::mixer, 5 * part + levels.tokens * width)};
    float* recalled = parts.take(3 * part);
    float* direct = parts.take(part);
    float* to_before = parts.take(part);
    float* carried =
        parts.take(levels.tokens * width);  // a state's own gradient and its children's
    __builtin_memcpy(carried, gradient + levels.first * width,
                     levels.tokens * width * sizeof(float));
    for (Index level = levels.count - 1; level >= 0; --level) {
        const Index* tokens = levels.sorted + levels.starts[level];
        const Index size = levels.starts[level + 1] - levels.starts[level];
        for (Index line = 0; line < size; ++line) {
            const Index token = tokens[line];
            each_vector(width, [&](Index at, Index count) {
                const float* own = kept + token * Gru::kept_parts * width + at;
                ask_for(own - Gru::kept_parts * width, Gru::kept_parts, width);
                ask_for(to_gates + (token - 1) * 3 * width + at, 3, width);
                ask_for(to_recalled + (token - 1) * 3 * width + at, 3, width);
                const Vector reset = load(own + width, count);
                const Vector update = load(own + 2 * width, count);
                const Vector fresh = load(own + 3 * width, count);
                const Vector incoming = load(carried + (token - levels.first) * width + at, count);
                const Vector let_in = incoming * (1.0F - update);
                const Vector to_fresh = let_in * (1.0F - fresh * fresh);
                const Vector to_recall = to_fresh * reset;
                const Vector to_reset = to_recall * load(own + 4 * width, count) * (1.0F - reset);
                const Vector to_update = let_in * update * (load(own, count) - fresh);
                const auto put = [&](float* to, Vector third) {
                    store(to + at, to_reset, count);
                    store(to + width + at, to_update, count);
                    store(to + 2 * width + at, third, count);
                };
                put(to_gates + token * 3 * width, to_fresh);
                put(to_recalled + token * 3 * width, to_recall);
                put(recalled + line * 3 * width, to_recall);
                store(direct + line * width + at, incoming * update, count);
            });
        }
        if (level == 0) return;
        multiply({size,
                  width,
                  3 * width,
                  {recalled, 3 * width, 1},
                  {gru.weight, width, 1},
                  to_before,
                  direct,
                  width});
        add_to_parents(gru.trees, tokens, size, width, to_before, levels.first, carried);
    }
}

}  // namespace

void gru(const Gru& gru, const float* gates, const float* bias, float* output, float* kept) {
    const float* turned = turned_gates(gru.weight, 3, gru.width);
    each_group(gru.trees, gru.width, [&](const Levels& levels) {
        forward(gru, levels, turned, gates, bias, output, kept);
    });
}

void gru_backward(const Gru& gru, const float* kept, const float* gradient, float* to_gates,
                  float* to_recalled) {
    each_group(gru.trees, gru.width, [&](const Levels& levels) {
        backward(gru, levels, kept, gradient, to_gates, to_recalled);
    });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
