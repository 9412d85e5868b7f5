// The gated delta rule over trees. A head's memory is a matrix with a line for each channel of a
// key. The backward pass works the matrix after every step out again.

#include "row_tree.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

/// One thread's work on one row and one head. With a FixedWidth, loops over a head unroll.
template <Index FixedWidth>
class Memory {
  public:
    Memory(const DeltaRule& rule, Index row, Index head)
        : rule_(rule),
          head_(head),
          steps_(rule.form.steps),
          part_(rule.form.heads * rule.form.head_width),
          stride_(rule.form.columns()),
          tree_(rule.trees, row) {}

    void forward(float* output) {
        Parts parts{scratch(Scratch::mixer, tree_.slot_count * square() + 4 * padded())};
        float* matrices = cleared(parts.take(tree_.slot_count * square()), square());
        Step now{parts.take(4 * padded()), padded()};
        for (Index token = 0; token < tree_.length; ++token) {
            float* own = matrices + tree_.slot(token) * square();
            for (Index step = 0; step < steps_; ++step) {
                read(token, step, now);
                write(now, step == 0 ? matrices + tree_.slot(tree_.parent(token)) * square() : own,
                      own);
            }
            const float scale = output_scale(now);
            each_vector(width(), [&](Index at, Index count) {
                const Vector gate = load(input(token) + gate_column() + at, count);
                store(output + (tree_.start + token) * part_ + head_ * width() + at,
                      load(now.answer + at) * scale * gate * sigmoid(gate), count);
            });
        }
    }

    void backward(const float* gradient, float* to_input) {
        const Index all_steps = tree_.length * steps_;
        Parts parts{scratch(Scratch::mixer, (all_steps + 1 + tree_.slot_count) * square() +
                                                (4 * all_steps + 2 + 2 * lanes) * padded())};
        float* matrices = cleared(parts.take((all_steps + 1) * square()), square()) + square();
        float* to_matrices = cleared(parts.take(tree_.slot_count * square()), square());
        float* vectors = parts.take(4 * all_steps * padded());
        to_answer_ = parts.take(padded());
        to_unit_ = parts.take(padded());
        to_query_ = parts.take(lanes * padded());
        to_key_ = parts.take(lanes * padded());
        const auto after = [&](Index token, Index step) {
            return matrices + (token * steps_ + step) * square();
        };
        const auto before = [&](Index token, Index step) {
            return step == 0 ? after(tree_.parent(token), steps_ - 1) : after(token, step - 1);
        };
        const auto step_of = [&](Index token, Index step) {
            Step now{vectors + 4 * (token * steps_ + step) * padded(), padded()};
            read(token, step, now);
            return now;
        };
        for (Index token = 0; token < tree_.length; ++token) {
            for (Index step = 0; step < steps_; ++step)
                write(step_of(token, step), before(token, step), after(token, step));
        }
        for (Index token = tree_.length - 1; token >= 0; --token) {
            float* to = to_input + (tree_.start + token) * stride_;
            float* to_matrix = to_matrices + tree_.slot(token) * square();
            if (tree_.is_leaf(token)) cleared(to_matrix, square());
            for (Index step = steps_ - 1; step >= 0; --step) {
                const Step now = step_of(token, step);
                if (now.is_last) {
                    answer_backward(token, now,
                                    gradient + (tree_.start + token) * part_ + head_ * width(),
                                    to + head_ * width());
                    read_backward(now, after(token, step), to_matrix);
                    unit_backward(to_query_, now.query, now.query_scale, to + head_ * width());
                }
                write_backward(now, step, before(token, step), to_matrix,
                               step == 0 ? to_matrices + tree_.slot(tree_.parent(token)) * square()
                                         : to_matrix,
                               to);
                unit_backward(to_key_, now.key, now.key_scale,
                              to + key_column(step) + head_ * width());
            }
        }
    }

  private:
    /// One Householder step. A token's first decays the memory, and its last reads it.
    struct Step {
        Step(float* space, Index size)
            : query(space), key(space + size), error(space + 2 * size), answer(space + 3 * size) {}
        float *query, *key;  // of length 1
        float* error;        // the value, less what the memory held for the key
        float* answer;
        const float* value = nullptr;
        float query_scale = 0, key_scale = 0, open = 0, beta = 0, alpha = 0;
        bool is_last = false;
    };

    Index key_column(Index step) const { return (1 + step) * part_; }
    Index value_column(Index step) const { return (1 + steps_ + step) * part_; }
    Index gate_column() const { return (1 + 2 * steps_) * part_; }
    /// This head's own. The decay follows the last.
    Index beta_column(Index step) const {
        return gate_column() + part_ + step * rule_.form.heads + head_;
    }

    Index width() const { return FixedWidth != 0 ? FixedWidth : rule_.form.head_width; }
    Index padded() const { return round_up(width(), lanes); }
    Index square() const { return width() * padded(); }
    const float* input(Index token) const {
        return rule_.input + (tree_.start + token) * stride_ + head_ * width();
    }
    TOMNN_INLINE float dot(const float* left, const float* right) const {
        Vector sum{};
        each_vector(width(), [&](Index at, Index count) {
            sum += load(left + at, count) * load(right + at, count);
        });
        return sum_lanes(sum);
    }
    TOMNN_INLINE float output_scale(const Step& now) const {
        return 1 / __builtin_sqrtf(dot(now.answer, now.answer) / static_cast<float>(width()) +
                                   rule_.form.output_epsilon);
    }

    /// Returns the factor that gave `from` a length of 1.
    TOMNN_INLINE float unit(const float* from, float* to) const {
        const float scale = 1 / __builtin_sqrtf(dot(from, from) + DeltaForm::length_epsilon);
        each_vector(width(),
                    [&](Index at, Index count) { store(to + at, load(from + at, count) * scale); });
        return scale;
    }

    TOMNN_INLINE void read(Index token, Index step, Step& now) const {
        now.is_last = step + 1 == steps_;
        if (now.is_last) now.query_scale = unit(input(token), now.query);
        now.key_scale = unit(input(token) + key_column(step), now.key);
        now.value = input(token) + value_column(step);
        const float* row = rule_.input + (tree_.start + token) * stride_;
        const float decay = row[beta_column(steps_)];
        const Vector both = sigmoid(Vector{row[beta_column(step)], decay});
        now.open = both[0];
        now.beta = rule_.form.strongest * both[0];
        now.alpha = rule_.form.decay_is_logit ? both[1] : decay;
        if (step > 0) now.alpha = 1;
    }

    /// `after` may be `before`.
    TOMNN_INLINE void write(const Step now, const float* before, float* after) const {
        each_vector(width(), [&](Index at, Index count) {
            Vector held{};
            for (Index line = 0; line < width(); ++line)
                held += now.key[line] * load(before + line * padded() + at);
            const Vector error = load(now.value + at, count) - now.alpha * held;
            const Vector change = now.beta * error;
            Vector answer{};
            for (Index line = 0; line < width(); ++line) {
                const Index place = line * padded() + at;
                const Vector stored = now.alpha * load(before + place) + now.key[line] * change;
                store(after + place, stored);
                if (now.is_last) answer += now.query[line] * stored;
            }
            store(now.error + at, error);
            store(now.answer + at, answer);
        });
    }

    /// Through the gate and the norm, into to_answer_.
    TOMNN_INLINE void answer_backward(Index token, const Step& now, const float* gradient,
                                      float* to) {
        const float scale = output_scale(now);
        each_vector(width(), [&](Index at, Index count) {
            const Vector gate = load(input(token) + gate_column() + at, count);
            const Vector open = sigmoid(gate);
            const Vector incoming = load(gradient + at, count) * scale;
            store(to + gate_column() + at,
                  incoming * load(now.answer + at) * silu_slope(gate, open), count);
            store(to_answer_ + at, incoming * gate * open);
        });
        const float along =
            dot(to_answer_, now.answer) * scale * scale / static_cast<float>(width());
        for (Index at = 0; at < padded(); at += lanes)
            add_to(to_answer_ + at, -along * load(now.answer + at), lanes);
    }

    /// This and the next leave the gradient of the query, or the key, with its lanes yet to be
    /// summed.
    TOMNN_INLINE void read_backward(const Step now, const float* after, float* to_after) const {
        const float* to_answer = to_answer_;
        float* to_query = to_query_;
        for (Index line = 0; line < padded(); ++line) {
            Vector sum{};
            for (Index at = 0; at < padded() && line < width(); at += lanes) {
                const Index place = line * padded() + at;
                add_to(to_after + place, now.query[line] * load(to_answer + at), lanes);
                sum += load(after + place) * load(to_answer + at);
            }
            store(to_query + line * lanes, sum);
        }
    }

    TOMNN_INLINE void write_backward(const Step now, Index step, const float* before,
                                     const float* to_after, float* to_before, float* to) const {
        float* to_key = cleared(to_key_, padded() * lanes);
        Vector to_beta{};
        Vector to_alpha{};
        each_vector(width(), [&](Index at, Index count) {
            const Vector error = load(now.error + at);
            Vector to_change{};
            for (Index line = 0; line < width(); ++line)
                to_change += now.key[line] * load(to_after + line * padded() + at);
            to_beta += to_change * error;
            const Vector to_error = now.beta * to_change;
            store(to + value_column(step) + head_ * width() + at, to_error, count);
            for (Index line = 0; line < width(); ++line) {
                const Index place = line * padded() + at;
                const Vector to_stored = load(to_after + place);
                const Vector old = load(before + place);
                add_to(to_key + line * lanes,
                       to_stored * (now.beta * error) - old * (now.alpha * to_error), lanes);
                const Vector to_decayed = to_stored - now.key[line] * to_error;
                to_alpha += to_decayed * old;
                const Vector others = to_before == to_after ? Vector{} : load(to_before + place);
                store(to_before + place, others + now.alpha * to_decayed);
            }
        });
        to[beta_column(step)] = sum_lanes(to_beta) * now.beta * (1 - now.open);
        const float to_decay = sum_lanes(to_alpha);
        if (step == 0)
            to[beta_column(steps_)] =
                rule_.form.decay_is_logit ? to_decay * now.alpha * (1 - now.alpha) : to_decay;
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
    const Index head_, steps_, part_, stride_;
    const RowTree tree_;
    float *to_answer_ = nullptr, *to_unit_ = nullptr;  // [padded]
    float *to_query_ = nullptr, *to_key_ = nullptr;    // [padded, lanes]
};

template <class Body>
void each_memory(const DeltaRule& rule, Body body) {
    parallel(rule.trees.rows * rule.form.heads, [&](Index item) {
        [[maybe_unused]] const NoDenormals no_denormals;
        if (rule.form.head_width == 16) {
            body(Memory<16>(rule, item / rule.form.heads, item % rule.form.heads));
        } else {
            body(Memory<0>(rule, item / rule.form.heads, item % rule.form.heads));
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
