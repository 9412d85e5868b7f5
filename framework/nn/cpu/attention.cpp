// Attention over trees of tokens, with the rotary embedding applied on the way in.
//
// Each lane of a vector is one query, so the softmax needs no sum across lanes, and a block of
// queries visits only the keys that one of them may see. The backward pass recomputes the
// probabilities, so nothing is saved.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

constexpr Index key_group = 8;  // keys handled at once, to hide the latency of an addition

/// Up to `lanes` queries of one row.
struct Block {
    Index first;
    Index count;
    Integers tokens;  // from the row's start; spare lanes repeat the last query
    Index keys;       // how many are listed, padded to whole groups
};

/// One thread's work on one row and one key head. With a FixedWidth, loops over a head unroll.
template <Index FixedWidth>
class Head {
  public:
    Head(const Attention& attention, Index row)
        : attention_(attention),
          row_(row),
          start_(attention.trees.row_starts[row]),
          length_(attention.trees.row_starts[row + 1] - start_) {
        const Index slots = round_up(length_ + 1, lanes) + lanes;
        const Index table = slots * padded();
        Parts parts{
            scratch(Scratch::mixer, 4 * table + 4 * lanes * padded() + (2 * lanes + 1) * slots)};
        keys_ = parts.take(table);
        values_ = parts.take(table);
        to_keys_ = parts.take(table);
        to_values_ = parts.take(table);
        queries_ = parts.take(lanes * padded());
        gradients_ = parts.take(lanes * padded());
        mixed_ = parts.take(lanes * padded());
        columns_ = parts.take(lanes * padded());
        weights_ = parts.take(lanes * slots);
        to_weights_ = parts.take(lanes * slots);
        listed_ = reinterpret_cast<int*>(parts.take(slots));
    }

    void forward(Index kv_head, float* output) {
        load_keys(kv_head);
        each_query_block(kv_head, [&](const Block& block, Index head) {
            softmax(block, head);
            mix(block, values_, weights_);
            for (Index query = 0; query < block.count; ++query) {
                copy(mixed_ + query * padded(),
                     output + ((block.first + query) * attention_.heads + head) * width());
            }
        });
    }

    void backward(Index kv_head, const float* gradient, float* to_queries, float* to_keys) {
        load_keys(kv_head);
        for (Index at = 0; at < (length_ + 1) * padded(); at += lanes) {
            store(to_keys_ + at, Vector{});
            store(to_values_ + at, Vector{});
        }
        each_query_block(kv_head, [&](const Block& block, Index head) {
            softmax(block, head);
            for (Index query = 0; query < block.count; ++query) {
                pad(gradient + ((block.first + query) * attention_.heads + head) * width(),
                    gradients_ + query * padded());
            }
            dot(block, values_, gradients_, to_weights_);
            softmax_backward(block);
            spread(block, weights_, gradients_, to_values_);
            spread(block, to_weights_, queries_, to_keys_);
            mix(block, keys_, to_weights_);
            for (Index query = 0; query < block.count; ++query) {
                rotate(
                    mixed_ + query * padded(), block.tokens[query], -1,
                    to_queries + (block.first + query) * attention_.query_stride + head * width());
            }
        });
        for (Index key = 0; key < length_; ++key) {
            float* to = to_keys + key_offset(attention_.gradient_rows, key, kv_head);
            rotate(to_keys_ + key * padded(), key, -1, to);
            copy(to_values_ + key * padded(), to + attention_.kv_heads * width());
        }
    }

  private:
    Index width() const { return FixedWidth != 0 ? FixedWidth : attention_.head_width; }
    Index padded() const { return round_up(width(), lanes); }
    float scale() const { return 1 / __builtin_sqrtf(static_cast<float>(width())); }
    Index key_offset(const Index* rows, Index key, Index kv_head) const {
        return (rows ? rows[start_ + key] : start_ + key) * attention_.key_stride +
               kv_head * width();
    }

    TOMNN_INLINE void copy(const float* from, float* to) const {
        each_vector(width(),
                    [=](Index at, Index count) { store(to + at, load(from + at, count), count); });
    }
    TOMNN_INLINE void pad(const float* from, float* to) const {
        each_vector(width(),
                    [=](Index at, Index count) { store(to + at, load(from + at, count)); });
    }

    /// Turns each pair (i, i + width / 2) by the token's angle; `direction` -1 turns it back.
    TOMNN_INLINE void rotate(const float* from, Index token, float direction, float* to) const {
        if (attention_.rotary == nullptr) return copy(from, to);
        const float* cosines =
            attention_.rotary + attention_.trees.positions[start_ + token] * 2 * width();
        const float* sines = cosines + width();
        const Index half = width() / 2;
        if (width() == lanes) {
            const Vector value = load(from);
            return store(
                to, value * load(cosines) + swap_lanes<lanes / 2>(value) * load(sines) * direction);
        }
        each_vector(half, [=](Index at, Index count) {
            const Vector low = load(from + at, count);
            const Vector high = load(from + half + at, count);
            const Vector cosine = load(cosines + at, count);
            const Vector sine = load(sines + half + at, count) * direction;
            store(to + at, low * cosine - high * sine, count);
            store(to + half + at, high * cosine + low * sine, count);
        });
    }

    TOMNN_INLINE void rotate_padded(const float* from, Index token, float* to) const {
        if (padded() != width()) store(to + padded() - lanes, Vector{});
        rotate(from, token, 1, to);
    }

    void load_keys(Index kv_head) {
        for (Index key = 0; key < length_; ++key) {
            const float* from = attention_.keys + key_offset(attention_.key_rows, key, kv_head);
            rotate_padded(from, key, keys_ + key * padded());
            pad(from + attention_.kv_heads * width(), values_ + key * padded());
        }
        for (Index at = length_ * padded(); at < (length_ + 1) * padded(); at += lanes) {
            store(keys_ + at, Vector{});  // the key that pads a group
            store(values_ + at, Vector{});
        }
    }

    template <class Body>
    TOMNN_INLINE void each_query_block(Index kv_head, Body body) {
        const Index group = attention_.heads / attention_.kv_heads;
        const Index end = attention_.query_starts[row_ + 1];
        Index first = attention_.query_starts[row_];
        while (first < end) {
            // The short block comes first, where there are few keys to waste lanes on.
            const Block block = make_block(first, (end - first - 1) % lanes + 1);
            for (Index head = kv_head * group; head < (kv_head + 1) * group; ++head) {
                body(block, head);
            }
            first += block.count;
        }
    }

    Block make_block(Index first, Index count) {
        int tokens[lanes];
        Index earliest = length_;
        Index latest = 0;
        for (Index lane = 0; lane < lanes; ++lane) {
            const Index query = first + lesser(lane, count - 1);
            const Index token =
                (attention_.query_tokens ? attention_.query_tokens[query] : query) - start_;
            tokens[lane] = static_cast<int>(token);
            earliest = lesser(earliest, token);
            latest = greater(latest, token);
        }
        const Index* ends = attention_.trees.ends + start_;
        const Index needed = start_ + earliest;
        int* listed = listed_;
        Index keys = 0;
        for (Index key = 0; key <= latest; ++key) {
            listed[keys] = static_cast<int>(key);
            keys += ends[key] > needed ? 1 : 0;
        }
        while (keys % key_group != 0) listed[keys++] = static_cast<int>(length_);
        return {first, count, __builtin_bit_cast(Integers, tokens), keys};
    }

    /// result[listed key][query] = table[key] . rows[query]
    void dot(const Block& block, const float* table, const float* rows, float* result) {
        float* columns = columns_;
        for (Index at = 0; at < padded(); at += lanes) {
            Vector square[lanes];
            TOMNN_UNROLL
            for (Index query = 0; query < lanes; ++query) {
                square[query] = query < block.count ? load(rows + query * padded() + at) : Vector{};
            }
            transpose(square);
            TOMNN_UNROLL
            for (Index line = 0; line < lanes; ++line) {
                store(columns + (at + line) * lanes, square[line]);
            }
        }
        for (Index first = 0; first < block.keys; first += key_group) {
            Vector sums[key_group] = {};
            const float* keys[key_group];
            TOMNN_UNROLL
            for (Index key = 0; key < key_group; ++key) {
                keys[key] = table + listed_[first + key] * padded();
            }
            const Index channels = width();
            TOMNN_UNROLL
            for (Index channel = 0; channel < channels; ++channel) {
                const Vector column = load(columns + channel * lanes);
                TOMNN_UNROLL
                for (Index key = 0; key < key_group; ++key) {
                    sums[key] += column * keys[key][channel];
                }
            }
            TOMNN_UNROLL
            for (Index key = 0; key < key_group; ++key) {
                store(result + (first + key) * lanes, sums[key]);
            }
        }
    }

    /// mixed_[query] = the sum over listed keys of weights[key][query] * table[key]
    void mix(const Block& block, const float* table, const float* weights) {
        float* mixed = mixed_;
        for (Index at = 0; at < padded(); at += lanes) {
            Vector sums[lanes];
            TOMNN_UNROLL
            for (Index line = 0; line < lanes; ++line) sums[line] = Vector{};
            for (Index key = 0; key < block.keys; ++key) {
                const Vector weight = load(weights + key * lanes);
                const float* channels = table + listed_[key] * padded() + at;
                TOMNN_UNROLL
                for (Index line = 0; line < lanes; ++line) sums[line] += weight * channels[line];
            }
            transpose(sums);
            TOMNN_UNROLL
            for (Index query = 0; query < lanes; ++query) {
                store(mixed + query * padded() + at, sums[query]);
            }
        }
    }

    /// table[listed key] += the sum over queries of weights[key][query] * rows[query]
    void spread(const Block& block, const float* weights, const float* rows, float* table) const {
        const int* listed = listed_;
        for (Index at = 0; at < padded(); at += lanes) {
            for (Index first = 0; first < block.keys; first += key_group) {
                Vector sums[key_group] = {};
                for (Index query = 0; query < block.count; ++query) {
                    const Vector row = load(rows + query * padded() + at);
                    TOMNN_UNROLL
                    for (Index key = 0; key < key_group; ++key) {
                        sums[key] += row * weights[(first + key) * lanes + query];
                    }
                }
                TOMNN_UNROLL
                for (Index key = 0; key < key_group; ++key) {
                    float* to = table + listed[first + key] * padded() + at;
                    store(to, load(to) + sums[key]);
                }
            }
        }
    }

    void penalise_distance(const Block& block, float slope) {
        const Index* positions = attention_.trees.positions + start_;
        float places[lanes];
        for (Index lane = 0; lane < lanes; ++lane) {
            places[lane] = static_cast<float>(positions[block.tokens[lane]]);
        }
        const float unscaled = slope / scale();
        for (Index slot = 0; slot < block.keys; ++slot) {
            const auto place = static_cast<float>(positions[lesser(listed_[slot], length_ - 1)]);
            add_to(weights_ + slot * lanes, (place - load(places)) * unscaled, lanes);
        }
    }

    void softmax(const Block& block, Index head) {
        for (Index query = 0; query < block.count; ++query) {
            rotate_padded(attention_.queries + (block.first + query) * attention_.query_stride +
                              head * width(),
                          block.tokens[query], queries_ + query * padded());
        }
        float* weights = weights_;
        dot(block, keys_, queries_, weights);
        if (attention_.slopes != nullptr) penalise_distance(block, attention_.slopes[head]);
        const Index keys = block.keys;
        const Index last = length_ - 1;
        const Index start = start_;
        const Index* ends = attention_.trees.ends + start;
        const int* listed = listed_;
        const Integers tokens = block.tokens;
        const float factor = scale();
        const Vector hidden = splat(-__builtin_inff());
        Vector largest = hidden;
        for (Index slot = 0; slot < keys; ++slot) {
            const int key = listed[slot];
            const auto end = static_cast<int>(ends[lesser(key, last)] - start);
            Vector score = load(weights + slot * lanes) * factor;
            score = tokens >= key ? score : hidden;
            score = tokens < end ? score : hidden;
            largest = score > largest ? score : largest;
            store(weights + slot * lanes, score);
        }
        Vector total{};
        for (Index at = 0; at < keys * lanes; at += lanes) {
            const Vector weight = exponential(load(weights + at) - largest);
            total += weight;
            store(weights + at, weight);
        }
        const Vector inverse = 1.0F / total;
        for (Index at = 0; at < keys * lanes; at += lanes) {
            store(weights + at, load(weights + at) * inverse);
        }
    }

    void softmax_backward(const Block& block) {
        const float* weights = weights_;
        float* to_weights = to_weights_;
        const Index size = block.keys * lanes;
        const float factor = scale();
        Vector even{};
        Vector odd{};
        for (Index at = 0; at < size; at += Index{2} * lanes) {
            even += load(weights + at) * load(to_weights + at);
            odd += load(weights + at + lanes) * load(to_weights + at + lanes);
        }
        const Vector mean = even + odd;
        for (Index at = 0; at < size; at += lanes) {
            store(to_weights + at, load(weights + at) * (load(to_weights + at) - mean) * factor);
        }
    }

    const Attention attention_;
    const Index row_, start_, length_;
    float *keys_, *values_, *to_keys_, *to_values_;  // [length + 1, padded]
    float *queries_, *gradients_, *mixed_;           // [lanes, padded]
    float* columns_;                                 // [padded, lanes]
    float *weights_, *to_weights_;                   // [listed keys, lanes]
    int* listed_;
};

template <class Body>
void each_head(const Attention& attention, Body body) {
    parallel(attention.trees.rows * attention.kv_heads, [&](Index item) {
        const Index row = item / attention.kv_heads;
        const Index kv_head = item % attention.kv_heads;
        if (attention.head_width == 16) {
            body(Head<16>(attention, row), kv_head);
        } else {
            body(Head<0>(attention, row), kv_head);
        }
    });
}

}  // namespace

void attend(const Attention& attention, float* output) {
    each_head(attention, [=](auto&& head, Index kv_head) { head.forward(kv_head, output); });
}

void attend_backward(const Attention& attention, const float* gradient, float* to_queries,
                     float* to_keys) {
    each_head(attention, [=](auto&& head, Index kv_head) {
        head.backward(kv_head, gradient, to_queries, to_keys);
    });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
