// An LSTM over trees.

#include "levels.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

void forward(const Lstm& lstm, const Levels& levels, const float* turned, const float* gates,
             float* output, float* kept) {
    const Index width = lstm.width;
    const Index part = round_up(levels.widest * width, lanes);
    Parts parts{scratch(Scratch::mixer, 5 * part + levels.tokens * width)};
    float* before = parts.take(part);
    float* recalled = parts.take(4 * part);
    float* cells = parts.take(levels.tokens * width);
    for (Index level = 0; level < levels.count; ++level) {
        const Index* tokens = levels.sorted + levels.starts[level];
        const Index size = levels.starts[level + 1] - levels.starts[level];
        gather_parents(lstm.trees, tokens, size, width, output, before);
        for (Index gate = 0; gate < 4; ++gate) {
            multiply({size,
                      width,
                      width,
                      {before, width, 1},
                      {turned + gate * width * width, width, 1},
                      recalled + gate * part});
        }
        for (Index line = 0; line < size; ++line) {
            const Index token = tokens[line];
            const Index parent = lstm.trees.previous[token];
            each_vector(width, [&](Index at, Index count) {
                const float* given = gates + token * 4 * width + at;
                ask_for(given + 4 * width, 4, width);
                const auto sum_for = [&](Index gate) {
                    return load(given + gate * width, count) +
                           load(recalled + gate * part + line * width + at, count);
                };
                const Vector let_in = sigmoid(sum_for(0));
                const Vector forget = sigmoid(sum_for(1));
                const Vector fresh = hyperbolic_tangent(sum_for(2));
                const Vector let_out = sigmoid(sum_for(3));
                const Vector old_cell =
                    parent < 0 ? Vector{}
                               : load(cells + (parent - levels.first) * width + at, count);
                const Vector cell = forget * old_cell + let_in * fresh;
                const Vector squashed = hyperbolic_tangent(cell);
                store(cells + (token - levels.first) * width + at, cell, count);
                store(output + token * width + at, let_out * squashed, count);
                if (kept == nullptr) return;
                float* to = kept + token * Lstm::kept_parts * width + at;
                ask_for(to + Lstm::kept_parts * width, Lstm::kept_parts, width);
                store(to, load(before + line * width + at, count), count);
                store(to + width, let_in, count);
                store(to + 2 * width, forget, count);
                store(to + 3 * width, fresh, count);
                store(to + 4 * width, let_out, count);
                store(to + 5 * width, old_cell, count);
                store(to + 6 * width, squashed, count);
            });
        }
    }
}

void backward(const Lstm& lstm, const Levels& levels, const float* kept, const float* gradient,
              float* to_gates) {
    const Index width = lstm.width;
    const Index part = round_up(levels.widest * width, lanes);
    const Index all = round_up(levels.tokens * width, lanes);
    Parts parts{scratch(Scratch::mixer, 6 * part + 2 * all)};
    float* recalled = parts.take(4 * part);
    float* to_before = parts.take(part);
    float* to_old_cells = parts.take(part);
    float* to_outputs = parts.take(all);  // an output's own gradient and its children's
    float* to_cells = cleared(parts.take(all), all);
    __builtin_memcpy(to_outputs, gradient + levels.first * width,
                     levels.tokens * width * sizeof(float));
    for (Index level = levels.count - 1; level >= 0; --level) {
        const Index* tokens = levels.sorted + levels.starts[level];
        const Index size = levels.starts[level + 1] - levels.starts[level];
        for (Index line = 0; line < size; ++line) {
            const Index token = tokens[line];
            each_vector(width, [&](Index at, Index count) {
                const float* own = kept + token * Lstm::kept_parts * width + at;
                ask_for(own - Lstm::kept_parts * width, Lstm::kept_parts, width);
                ask_for(to_gates + (token - 1) * 4 * width + at, 4, width);
                const Vector let_in = load(own + width, count);
                const Vector forget = load(own + 2 * width, count);
                const Vector fresh = load(own + 3 * width, count);
                const Vector let_out = load(own + 4 * width, count);
                const Vector squashed = load(own + 6 * width, count);
                const Index place = (token - levels.first) * width + at;
                const Vector to_squashed = load(to_outputs + place, count) * let_out;
                const Vector to_cell =
                    load(to_cells + place, count) + to_squashed * (1.0F - squashed * squashed);
                const auto put = [&](Index gate, Vector value) {
                    store(to_gates + (token * 4 + gate) * width + at, value, count);
                    store(recalled + (line * 4 + gate) * width + at, value, count);
                };
                put(0, to_cell * fresh * let_in * (1.0F - let_in));
                put(1, to_cell * load(own + 5 * width, count) * forget * (1.0F - forget));
                put(2, to_cell * let_in * (1.0F - fresh * fresh));
                put(3, to_squashed * squashed * (1.0F - let_out));
                store(to_old_cells + line * width + at, to_cell * forget, count);
            });
        }
        if (level == 0) return;
        multiply(
            {size, width, 4 * width, {recalled, 4 * width, 1}, {lstm.weight, width, 1}, to_before});
        add_to_parents(lstm.trees, tokens, size, width, to_before, levels.first, to_outputs);
        add_to_parents(lstm.trees, tokens, size, width, to_old_cells, levels.first, to_cells);
    }
}

}  // namespace

void lstm(const Lstm& lstm, const float* gates, float* output, float* kept) {
    const float* turned = turned_gates(lstm.weight, 4, lstm.width);
    each_group(lstm.trees, lstm.width,
               [&](const Levels& levels) { forward(lstm, levels, turned, gates, output, kept); });
}

void lstm_backward(const Lstm& lstm, const float* kept, const float* gradient, float* to_gates) {
    each_group(lstm.trees, lstm.width,
               [&](const Levels& levels) { backward(lstm, levels, kept, gradient, to_gates); });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
