// A GRU over trees. A thread takes some rows, and goes through their tokens by depth: those of one
// depth do not wait for each other, so they meet the recurrent weights in one matrix product.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

/// The tokens of some rows, sorted by depth.
struct Levels {
    Levels(const Trees& trees, Index first_row, Index end_row)
        : first(trees.row_starts[first_row]), tokens(trees.row_starts[end_row] - first) {
        const Index* depths = trees.positions + first;
        for (Index token = 0; token < tokens; ++token) count = greater(count, depths[token] + 1);
        sorted = reinterpret_cast<Index*>(scratch(Scratch::order, 2 * (tokens + count + 2)));
        starts = sorted + tokens;
        for (Index level = 0; level < count + 2; ++level) starts[level] = 0;
        for (Index token = 0; token < tokens; ++token) ++starts[depths[token] + 2];
        for (Index level = 2; level < count + 2; ++level) {
            widest = greater(widest, starts[level]);
            starts[level] += starts[level - 1];
        }
        for (Index token = 0; token < tokens; ++token) {
            sorted[starts[depths[token] + 1]++] = first + token;
        }
    }

    Index first, tokens;
    Index count = 0, widest = 0;
    Index* sorted;
    Index* starts;  // [count + 1], into `sorted`
};

/// The groups follow from the shapes alone, as a product's rounding may depend on its height. Wide
/// weights are packed for each product, which takes more rows to pay for.
template <class Body>
void each_group(const Gru& gru, Body body) {
    const Trees& trees = gru.trees;
    const Index groups =
        lesser(trees.rows, round_up(divide_up(trees.rows, gru.width > 256 ? 48 : 6), 2));
    parallel(groups, [&](Index group) {
        [[maybe_unused]] const NoDenormals no_denormals;
        body(Levels(trees, trees.rows * group / groups, trees.rows * (group + 1) / groups));
    });
}

/// Going by depth jumps from row to row, so the processor cannot foresee the next token's parts.
TOMNN_INLINE void ask_for(const float* first, Index parts, Index stride) {
    for (Index part = 0; part < parts; ++part) __builtin_prefetch(first + part * stride, 0, 2);
}

void forward(const Gru& gru, const Levels& levels, const float* turned, const float* gates,
             const float* bias, float* output, float* kept) {
    const Index width = gru.width;
    const Index part = round_up(levels.widest * width, lanes);
    float* before = scratch(Scratch::mixer, 4 * part);
    float* recalled = before + part;
    for (Index level = 0; level < levels.count; ++level) {
        const Index* tokens = levels.sorted + levels.starts[level];
        const Index size = levels.starts[level + 1] - levels.starts[level];
        for (Index line = 0; line < size; ++line) {
            const Index parent = gru.trees.previous[tokens[line]];
            each_vector(width, [&](Index at, Index count) {
                store(before + line * width + at,
                      parent < 0 ? Vector{} : load(output + parent * width + at, count), count);
            });
        }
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
                    2.0F * sigmoid(2.0F * (load(given + 2 * width, count) + reset * recall)) - 1.0F;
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
        for (Index line = 0; line < size; ++line) {
            float* to = carried + (gru.trees.previous[tokens[line]] - levels.first) * width;
            each_vector(width, [&](Index at, Index count) {
                add_to(to + at, load(to_before + line * width + at, count), count);
            });
        }
    }
}

}  // namespace

void gru(const Gru& gru, const float* gates, const float* bias, float* output, float* kept) {
    // Each gate's weights are transposed once, so that the products read them in place.
    const Index width = gru.width;
    float* turned = scratch(Scratch::shared, 3 * width * width);
    for (Index line = 0; line < 3 * width; ++line) {
        float* to = turned + line / width * width * width + line % width;
        for (Index at = 0; at < width; ++at) to[at * width] = gru.weight[line * width + at];
    }
    each_group(gru, [&](const Levels& levels) {
        forward(gru, levels, turned, gates, bias, output, kept);
    });
}

void gru_backward(const Gru& gru, const float* kept, const float* gradient, float* to_gates,
                  float* to_recalled) {
    each_group(gru, [&](const Levels& levels) {
        backward(gru, levels, kept, gradient, to_gates, to_recalled);
    });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
