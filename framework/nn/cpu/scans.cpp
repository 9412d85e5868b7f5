// Recurrences in which each channel stands alone. A token comes after its parent, so a tree is one
// loop forwards and the same loop backwards. The backward passes work the states out again.

#include "row_tree.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

void scan_row(const Scan& scan, Index row, float* states) {
    const Index width = scan.width;
    for (Index token = scan.trees.row_starts[row]; token < scan.trees.row_starts[row + 1];
         ++token) {
        const Index parent = scan.trees.previous[token];
        each_vector(width, [&](Index at, Index count) {
            const Vector before = parent < 0 ? Vector{} : load(states + parent * width + at, count);
            const Index own = token * width + at;
            store(states + own,
                  load(scan.decay + own, count) * before + load(scan.input + own, count), count);
        });
    }
}

/// log(1 + e^x), by the series of 2 atanh(s) for s up to 1/3.
TOMNN_INLINE Vector softplus(Vector x) {
    const Vector small = exponential(x < 0.0F ? x : -x);
    const Vector ratio = small / (2.0F + small);
    const Vector square = ratio * ratio;
    Vector series = splat(1.0F / 13);
    TOMNN_UNROLL
    for (int odd = 11; odd > 0; odd -= 2) series = series * square + 1.0F / static_cast<float>(odd);
    return (x < 0.0F ? Vector{} : x) + 2.0F * ratio * series;
}

/// One thread's work on one row of a selective scan, a vector of channels at a time.
class Selection {
  public:
    Selection(const SelectiveScan& scan, Index row)
        : scan_(scan),
          size_(scan.state_size * lanes),
          stride_(3 * scan.width + 2 * scan.state_size),
          tree_(scan.trees, row) {
        const Index mixes = round_up(2 * scan.state_size, lanes) * lanes;
        Parts parts{scratch(Scratch::mixer, (2 + tree_.slot_count + 2 * tree_.length) * size_ +
                                                mixes + 3 * tree_.length * lanes)};
        rates_ = parts.take(size_);
        to_rates_ = parts.take(size_);
        slots_ = parts.take(tree_.slot_count * size_);
        to_mixes_ = cleared(parts.take(mixes), mixes);
        steps_ = parts.take(tree_.length * lanes);
        values_ = parts.take(tree_.length * lanes);
        sums_ = parts.take(tree_.length * lanes);
        history_ = parts.take(2 * tree_.length * size_);
    }

    void forward(float* output) {
        each_vector(scan_.width, [&](Index at, Index count) {
            sweep<false>(at, count);
            for (Index token = 0; token < tree_.length; ++token) {
                const Vector gate = load(input(token) + scan_.width + at, count);
                store(output + (tree_.start + token) * scan_.width + at,
                      load(sums_ + token * lanes) * gate * sigmoid(gate), count);
            }
        });
    }

    void backward(const float* gradient, float* to_input, float* to_parameters) {
        each_vector(scan_.width, [&](Index at, Index count) {
            sweep<true>(at, count);
            cleared(to_rates_, size_);
            for (Index token = tree_.length - 1; token >= 0; --token) {
                const Index place = tree_.start + token;
                float* to = to_input + place * stride_;
                step_back(token, at, count, load(gradient + place * scan_.width + at, count),
                          to + at, to_parameters + scan_.state_size * scan_.width + at);
                add_mixes(to + 3 * scan_.width, at == 0);
            }
            for (Index state = 0; state < scan_.state_size; ++state)
                add_to(to_parameters + state * scan_.width + at, load(to_rates_ + state * lanes),
                       count);
        });
    }

  private:
    const float* input(Index token) const { return scan_.input + (tree_.start + token) * stride_; }
    float* slot_of(Index token) const { return slots_ + tree_.slot(token) * size_; }

    template <bool KeepsHistory>
    void sweep(Index at, Index count) const {
        const Index width = scan_.width;
        const Index states = scan_.state_size;
        for (Index state = 0; state < states; ++state) {
            store(rates_ + state * lanes,
                  -exponential(load(scan_.log_rates + state * width + at, count)));
        }
        for (Index token = 0; token < tree_.length; ++token) {
            store(values_ + token * lanes, load(input(token) + at, count));
            store(steps_ + token * lanes, softplus(load(input(token) + 2 * width + at, count)));
        }
        cleared(slots_, size_);
        const Vector skip = load(scan_.skip + at, count);
        for (Index token = 0; token < tree_.length; ++token) {
            const float* writes = input(token) + 3 * width;
            const float* before = slot_of(tree_.parent(token));
            float* own = slot_of(token);
            float* history = history_ + 2 * token * size_;
            const Vector value = load(values_ + token * lanes), step = load(steps_ + token * lanes);
            const Vector exponent = step * log2_e, written = step * value;
            Vector sum = skip * value;
            for (Index state = 0; state < states; ++state) {
                const Index place = state * lanes;
                const Vector decay = power_of_two(exponent * load(rates_ + place));
                const Vector left = decay * load(before + place);
                const Vector now = left + written * writes[state];
                if (KeepsHistory) {
                    store(history + 2 * place, decay);
                    store(history + 2 * place + lanes, left);
                }
                store(own + place, now);
                sum += now * writes[states + state];
            }
            store(sums_ + token * lanes, sum);
        }
    }

    void step_back(Index token, Index at, Index count, Vector incoming, float* to_input,
                   float* to_skip) const {
        const Index width = scan_.width;
        const Index states = scan_.state_size;
        const float* writes = input(token) + 3 * width;
        const float* history = history_ + 2 * token * size_;
        const Vector value = load(values_ + token * lanes), step = load(steps_ + token * lanes);
        const Vector gate = load(input(token) + width + at, count);
        const Vector open = sigmoid(gate);
        const Vector to_sum = incoming * gate * open, written = step * value;
        float* own = slot_of(token);
        float* before = slot_of(tree_.parent(token));
        if (tree_.is_leaf(token)) cleared(own, size_);
        Vector to_written{};
        Vector to_step{};
        for (Index state = 0; state < states; ++state) {
            const Index place = state * lanes;
            const Vector decay = load(history + 2 * place),
                         left = load(history + 2 * place + lanes);
            const Vector to_now = load(own + place) + to_sum * writes[states + state];
            store(to_mixes_ + place, to_now * written);
            store(to_mixes_ + size_ + place, to_sum * (left + written * writes[state]));
            to_written += to_now * writes[state];
            store(before + place,
                  (before == own ? Vector{} : load(before + place)) + to_now * decay);
            const Vector through_decay = to_now * left * load(rates_ + place);
            to_step += through_decay;
            add_to(to_rates_ + place, through_decay * step, lanes);
        }
        add_to(to_skip, to_sum * value, count);
        store(to_input, to_sum * load(scan_.skip + at, count) + to_written * step, count);
        store(to_input + width, incoming * load(sums_ + token * lanes) * silu_slope(gate, open),
              count);
        store(to_input + 2 * width,
              (to_step + to_written * value) * sigmoid(load(input(token) + 2 * width + at, count)),
              count);
    }

    /// Sums to_mixes_ over its channels.
    TOMNN_INLINE void add_mixes(float* to, bool first) const {
        each_vector(2 * scan_.state_size, [&](Index at, Index count) {
            Vector mixes[lanes];
            TOMNN_UNROLL
            for (Index mix = 0; mix < lanes; ++mix)
                mixes[mix] = load(to_mixes_ + (at + mix) * lanes);
            store(to + at, (first ? Vector{} : load(to + at, count)) + fold_each<plus>(mixes),
                  count);
        });
    }

    const SelectiveScan scan_;
    const Index size_;  // of one token's states
    const Index stride_;
    const RowTree tree_;
    float *rates_, *to_rates_;
    float* slots_;     // the states on the way forwards, and their gradients on the way back
    float* to_mixes_;  // of one token's B and C
    float *steps_, *values_, *sums_;  // [length, lanes]
    float* history_;  // for each token and state: its decay, and what that left of the state before
};

}  // namespace

void scan(const Scan& scan, float* output) {
    parallel(scan.trees.rows, [=](Index row) { scan_row(scan, row, output); });
}

void scan_backward(const Scan& scan, const float* gradient, float* to_decay, float* to_input) {
    parallel(scan.trees.rows, [=](Index row) {
        [[maybe_unused]] const NoDenormals no_denormals;
        const Index width = scan.width;
        const Index first = scan.trees.row_starts[row];
        const Index end = scan.trees.row_starts[row + 1];
        float* states = to_decay;  // each is overwritten only once its children have read it
        scan_row(scan, row, states);
        __builtin_memcpy(to_input + first * width, gradient + first * width,
                         (end - first) * width * sizeof(float));
        for (Index token = end - 1; token >= first; --token) {
            const Index parent = scan.trees.previous[token];
            each_vector(width, [&](Index at, Index count) {
                const Index own = token * width + at;
                if (parent < 0) return store(to_decay + own, Vector{}, count);
                const Vector incoming = load(to_input + own, count);
                store(to_decay + own, incoming * load(states + parent * width + at, count), count);
                add_to(to_input + parent * width + at, incoming * load(scan.decay + own, count),
                       count);
            });
        }
    });
}

void selective_scan(const SelectiveScan& scan, float* output) {
    parallel(scan.trees.rows, [=](Index row) { Selection(scan, row).forward(output); });
}

void selective_scan_backward(const SelectiveScan& scan, const float* gradient, float* to_input,
                             float* to_parameters) {
    parallel_sum(scan.trees.rows, (scan.state_size + 1) * scan.width, to_parameters,
                 [=](Index row, float* sums) {
                     [[maybe_unused]] const NoDenormals no_denormals;
                     Selection(scan, row).backward(gradient, to_input, sums);
                 });
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
