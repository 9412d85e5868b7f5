// The gated delta rule over trees. A head's memory is a matrix with a line for each channel of a
// key. A token's last child takes over its parent's matrix, so a row needs one for each level of
// branching. The backward pass works every token's matrix out again.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

/// One thread's work on one row and one head. With a FixedWidth, loops over a head unroll.
template <Index FixedWidth>
class Memory {
  public:
    Memory(const DeltaRule& rule, Index row, Index head)
        : rule_(rule),
          head_(head),
          part_(rule.heads * rule.head_width),
          stride_(4 * part_ + 2 * rule.heads),
          start_(rule.trees.row_starts[row]),
          length_(rule.trees.row_starts[row + 1] - start_),
          slots_(reinterpret_cast<int*>(scratch(Scratch::order, length_ + 1)) + 1) {
        const Index* ends = rule.trees.ends + start_;
        slots_[-1] = 0;
        for (Index token = 0; token < length_; ++token) {
            const Index before = parent(token);
            slots_[token] = slots_[before] + (before >= 0 && ends[token] == ends[before] ? 0 : 1);
            slot_count_ = greater(slot_count_, slots_[token] + 1);
        }
    }

    void forward(float* output) {
        Parts parts{scratch(Scratch::mixer, slot_count_ * square() + 4 * padded())};
        float* matrices = cleared(parts.take(slot_count_ * square()));
        Token now{parts.take(4 * padded()), padded()};
        for (Index token = 0; token < length_; ++token) {
            read(token, now);
            write(token, now, matrices + slots_[parent(token)] * square(),
                  matrices + slots_[token] * square());
            const float scale = output_scale(now);
            each_vector(width(), [&](Index at, Index count) {
                const Vector gate = load(input(token) + 3 * part_ + at, count);
                store(output + (start_ + token) * part_ + head_ * width() + at,
                      load(now.answer + at) * scale * gate * sigmoid(gate), count);
            });
        }
    }

    void backward(const float* gradient, float* to_input) {
        Parts parts{scratch(Scratch::mixer, (length_ + 1 + slot_count_) * square() +
                                                (4 * length_ + 2 + 2 * lanes) * padded())};
        float* matrices = cleared(parts.take((length_ + 1) * square())) + square();
        float* to_matrices = cleared(parts.take(slot_count_ * square()));
        float* tokens = parts.take(4 * length_ * padded());
        to_answer_ = parts.take(padded());
        to_unit_ = parts.take(padded());
        to_query_ = parts.take(lanes * padded());
        to_key_ = parts.take(lanes * padded());
        for (Index token = 0; token < length_; ++token) {
            Token now{tokens + 4 * token * padded(), padded()};
            read(token, now);
            write(token, now, matrices + parent(token) * square(), matrices + token * square());
        }
        for (Index token = length_ - 1; token >= 0; --token) {
            Token now{tokens + 4 * token * padded(), padded()};
            read(token, now);
            float* to = to_input + (start_ + token) * stride_;
            float* to_matrix = to_matrices + slots_[token] * square();
            if (rule_.trees.ends[start_ + token] == start_ + token + 1) cleared(to_matrix);
            answer_backward(token, now, gradient + (start_ + token) * part_ + head_ * width(),
                            to + head_ * width());
            write_backward(now, matrices + parent(token) * square(), matrices + token * square(),
                           to_matrix, to_matrices + slots_[parent(token)] * square(), to);
            unit_backward(to_query_, now.query, now.query_scale, to + head_ * width());
            unit_backward(to_key_, now.key, now.key_scale, to + part_ + head_ * width());
        }
    }

  private:
    struct Token {
        Token(float* space, Index size)
            : query(space), key(space + size), error(space + 2 * size), answer(space + 3 * size) {}
        float *query, *key;  // of length 1
        float* error;        // the value, less what the memory held for the key
        float* answer;
        float query_scale = 0, key_scale = 0, open = 0, beta = 0, alpha = 0;
    };

    Index width() const { return FixedWidth != 0 ? FixedWidth : rule_.head_width; }
    Index padded() const { return round_up(width(), lanes); }
    Index square() const { return width() * padded(); }
    Index parent(Index token) const {
        return greater(rule_.trees.previous[start_ + token] - start_, -1);
    }
    const float* input(Index token) const {
        return rule_.input + (start_ + token) * stride_ + head_ * width();
    }
    float* cleared(float* matrix) const {
        for (Index at = 0; at < square(); at += lanes) store(matrix + at, Vector{});
        return matrix;
    }
    TOMNN_INLINE float dot(const float* left, const float* right) const {
        Vector sum{};
        each_vector(width(), [&](Index at, Index count) {
            sum += load(left + at, count) * load(right + at, count);
        });
        return sum_lanes(sum);
    }
    TOMNN_INLINE float output_scale(const Token& now) const {
        return 1 / __builtin_sqrtf(dot(now.answer, now.answer) / static_cast<float>(width()) +
                                   DeltaRule::output_epsilon);
    }

    /// Returns the factor that gave `from` a length of 1.
    TOMNN_INLINE float unit(const float* from, float* to) const {
        const float scale = 1 / __builtin_sqrtf(dot(from, from) + DeltaRule::length_epsilon);
        each_vector(width(),
                    [&](Index at, Index count) { store(to + at, load(from + at, count) * scale); });
        return scale;
    }

    TOMNN_INLINE void read(Index token, Token& now) const {
        now.query_scale = unit(input(token), now.query);
        now.key_scale = unit(input(token) + part_, now.key);
        const float* gates = rule_.input + (start_ + token) * stride_ + 4 * part_ + head_;
        const Vector both = sigmoid(Vector{gates[0], gates[rule_.heads]});
        now.open = both[0];
        now.beta = rule_.strongest * both[0];
        now.alpha = both[1];
    }

    /// `after` may be `before`.
    TOMNN_INLINE void write(Index token, const Token& now, const float* before,
                            float* after) const {
        each_vector(width(), [&](Index at, Index count) {
            Vector held{};
            for (Index line = 0; line < width(); ++line)
                held += now.key[line] * load(before + line * padded() + at);
            const Vector error = load(input(token) + 2 * part_ + at, count) - now.alpha * held;
            const Vector change = now.beta * error;
            Vector answer{};
            for (Index line = 0; line < width(); ++line) {
                const Index place = line * padded() + at;
                const Vector stored = now.alpha * load(before + place) + now.key[line] * change;
                store(after + place, stored);
                answer += now.query[line] * stored;
            }
            store(now.error + at, error);
            store(now.answer + at, answer);
        });
    }

    /// Through the gate and the norm, into to_answer_.
    TOMNN_INLINE void answer_backward(Index token, const Token& now, const float* gradient,
                                      float* to) {
        const float scale = output_scale(now);
        each_vector(width(), [&](Index at, Index count) {
            const Vector gate = load(input(token) + 3 * part_ + at, count);
            const Vector open = sigmoid(gate);
            const Vector incoming = load(gradient + at, count) * scale;
            store(to + 3 * part_ + at, incoming * load(now.answer + at) * silu_slope(gate, open),
                  count);
            store(to_answer_ + at, incoming * gate * open);
        });
        const float along =
            dot(to_answer_, now.answer) * scale * scale / static_cast<float>(width());
        for (Index at = 0; at < padded(); at += lanes)
            add_to(to_answer_ + at, -along * load(now.answer + at), lanes);
    }

    /// Leaves the gradients of the query and the key with their lanes yet to be summed.
    TOMNN_INLINE void write_backward(const Token& now, const float* before, const float* after,
                                     float* to_after, float* to_before, float* to) {
        for (Index line = 0; line < padded(); ++line) {
            store(to_query_ + line * lanes, Vector{});
            store(to_key_ + line * lanes, Vector{});
        }
        Vector to_beta{};
        Vector to_alpha{};
        each_vector(width(), [&](Index at, Index count) {
            const Vector to_answer = load(to_answer_ + at);
            const Vector error = load(now.error + at);
            Vector to_change{};
            for (Index line = 0; line < width(); ++line) {
                const Index place = line * padded() + at;
                const Vector to_stored = load(to_after + place) + now.query[line] * to_answer;
                store(to_after + place, to_stored);
                to_change += now.key[line] * to_stored;
                add_to(to_query_ + line * lanes, load(after + place) * to_answer, lanes);
            }
            to_beta += to_change * error;
            const Vector to_error = now.beta * to_change;
            store(to + 2 * part_ + head_ * width() + at, to_error, count);
            for (Index line = 0; line < width(); ++line) {
                const Index place = line * padded() + at;
                const Vector to_stored = load(to_after + place);
                const Vector old = load(before + place);
                add_to(to_key_ + line * lanes,
                       to_stored * (now.beta * error) - old * (now.alpha * to_error), lanes);
                const Vector to_decayed = to_stored - now.key[line] * to_error;
                to_alpha += to_decayed * old;
                const Vector others = to_before == to_after ? Vector{} : load(to_before + place);
                store(to_before + place, others + now.alpha * to_decayed);
            }
        });
        to[4 * part_ + head_] = sum_lanes(to_beta) * now.beta * (1 - now.open);
        to[4 * part_ + rule_.heads + head_] = sum_lanes(to_alpha) * now.alpha * (1 - now.alpha);
    }

    TOMNN_INLINE void unit_backward(const float* lines, const float* unit, float scale, float* to) {
        for (Index at = 0; at < padded(); at += lanes) {
            Vector square[lanes];
            TOMNN_UNROLL
            for (Index line = 0; line < lanes; ++line)
                square[line] = load(lines + (at + line) * lanes);
            transpose(square);
            Vector sum{};
            TOMNN_UNROLL
            for (const Vector line : square) sum += line;
            store(to_unit_ + at, sum);
        }
        const float along = dot(to_unit_, unit);
        each_vector(width(), [&](Index at, Index count) {
            store(to + at, (load(to_unit_ + at) - along * load(unit + at)) * scale, count);
        });
    }

    const DeltaRule rule_;
    const Index head_, part_, stride_, start_, length_;
    int* slots_;  // which matrix each token has, behind the empty one that roots start from
    Index slot_count_ = 1;
    float *to_answer_ = nullptr, *to_unit_ = nullptr;  // [padded]
    float *to_query_ = nullptr, *to_key_ = nullptr;    // [padded, lanes]
};

template <class Body>
void each_memory(const DeltaRule& rule, Body body) {
    parallel(rule.trees.rows * rule.heads, [&](Index item) {
        [[maybe_unused]] const NoDenormals no_denormals;
        if (rule.head_width == 16) {
            body(Memory<16>(rule, item / rule.heads, item % rule.heads));
        } else {
            body(Memory<0>(rule, item / rule.heads, item % rule.heads));
        }
    });
}

}  // namespace

void delta_rule(const DeltaRule& rule, float* output) {
    each_memory(rule, [=](auto&& memory) { memory.forward(output); });
}

void delta_rule_backward(const DeltaRule& rule, const float* gradient, float* to_input) {
    each_memory(rule, [=](auto&& memory) { memory.backward(gradient, to_input); });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
