// Recurrences in which each channel stands alone. A token comes after its parent, so a tree is one
// loop forwards and the same loop backwards. The backward passes work the states out again.

#include "simd.hpp"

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
          start_(scan.trees.row_starts[row]),
          length_(scan.trees.row_starts[row + 1] - start_) {
        const Index table = (length_ + 1) * size_;
        Parts parts{scratch(Scratch::mixer, size_ + 5 * table + 2 * length_ * lanes)};
        rates_ = parts.take(size_);
        states_ = parts.take(table) + size_;
        to_states_ = parts.take(table) + size_;
        decays_ = parts.take(table);
        to_mixes_ = parts.take(2 * table);
        steps_ = parts.take(length_ * lanes);
        sums_ = parts.take(length_ * lanes);
    }

    void forward(Index at, float* output) {
        const Index count = lesser(lanes, scan_.width - at);
        sweep<false>(at, count);
        for (Index token = 0; token < length_; ++token) {
            const Vector gate = load(input(token) + scan_.width + at, count);
            store(output + (start_ + token) * scan_.width + at,
                  load(sums_ + token * lanes) * gate * sigmoid(gate), count);
        }
    }

    void backward(const float* gradient, float* to_input, float* to_parameters) {
        __builtin_memset(to_mixes_, 0, 2 * length_ * size_ * sizeof(float));
        for (Index at = 0; at < scan_.width; at += lanes) {
            const Index count = lesser(lanes, scan_.width - at);
            sweep<true>(at, count);
            __builtin_memset(to_states_ - size_, 0, (length_ + 1) * size_ * sizeof(float));
            for (Index token = length_ - 1; token >= 0; --token) {
                step_back(token, at, count,
                          load(gradient + (start_ + token) * scan_.width + at, count),
                          to_input + (start_ + token) * stride_ + at, to_parameters + at);
            }
        }
        for (Index token = 0; token < length_; ++token) {
            float* to = to_input + (start_ + token) * stride_ + 3 * scan_.width;
            for (Index mix = 0; mix < 2 * scan_.state_size; ++mix) {
                to[mix] = sum_lanes(load(to_mixes_ + 2 * token * size_ + mix * lanes));
            }
        }
    }

  private:
    const float* input(Index token) const { return scan_.input + (start_ + token) * stride_; }
    Index parent(Index token) const {
        return greater(scan_.trees.previous[start_ + token] - start_, -1);
    }

    // `__restrict` tells the compiler that the stores leave the members as they are.
    template <bool KeepsDecays>
    [[gnu::noinline]] void sweep(Index at, Index count) const __restrict {
        const Index width = scan_.width;
        const Index states = scan_.state_size;
        for (Index state = 0; state < states; ++state) {
            store(rates_ + state * lanes,
                  -exponential(load(scan_.log_rates + state * width + at, count)));
            store(states_ - size_ + state * lanes, Vector{});
        }
        const Vector skip = load(scan_.skip + at, count);
        for (Index token = 0; token < length_; ++token) {
            const float* writes = input(token) + 3 * width;
            const float* before = states_ + parent(token) * size_;
            const Vector value = load(input(token) + at, count);
            const Vector step = softplus(load(input(token) + 2 * width + at, count));
            const Vector exponent = step * log2_e, written = step * value;
            Vector sum = skip * value;
            for (Index state = 0; state < states; ++state) {
                const Index place = state * lanes;
                const Vector decay = power_of_two(exponent * load(rates_ + place));
                const Vector now = decay * load(before + place) + written * writes[state];
                if (KeepsDecays) store(decays_ + token * size_ + place, decay);
                store(states_ + token * size_ + place, now);
                sum += now * writes[states + state];
            }
            store(steps_ + token * lanes, step);
            store(sums_ + token * lanes, sum);
        }
    }

    [[gnu::noinline]] void step_back(Index token, Index at, Index count, Vector incoming,
                                     float* to_input, float* to_parameters) const __restrict {
        const Index width = scan_.width;
        const Index states = scan_.state_size;
        const float* writes = input(token) + 3 * width;
        const Vector value = load(input(token) + at, count);
        const Vector gate = load(input(token) + width + at, count);
        const Vector open = sigmoid(gate);
        const Vector step = load(steps_ + token * lanes);
        const Vector to_sum = incoming * gate * open;
        const Index own = token * size_;
        const Index before = parent(token) * size_;
        Vector to_written{};
        Vector to_step{};
        for (Index state = 0; state < states; ++state) {
            const Index place = state * lanes;
            const Vector to_now = load(to_states_ + own + place) + to_sum * writes[states + state];
            add_to(to_mixes_ + 2 * own + place, to_now * (step * value), lanes);
            add_to(to_mixes_ + 2 * own + size_ + place, to_sum * load(states_ + own + place),
                   lanes);
            to_written += to_now * writes[state];
            const Vector to_before = to_now * load(decays_ + own + place);
            add_to(to_states_ + before + place, to_before, lanes);
            const Vector through_decay =
                to_before * load(states_ + before + place) * load(rates_ + place);
            to_step += through_decay;
            add_to(to_parameters + state * width, through_decay * step, count);
        }
        add_to(to_parameters + states * width, to_sum * value, count);
        store(to_input, to_sum * load(scan_.skip + at, count) + to_written * step, count);
        store(to_input + width, incoming * load(sums_ + token * lanes) * silu_slope(gate, open),
              count);
        store(to_input + 2 * width,
              (to_step + to_written * value) * sigmoid(load(input(token) + 2 * width + at, count)),
              count);
    }

    const SelectiveScan scan_;
    const Index size_;  // of one token's states
    const Index stride_, start_, length_;
    float* rates_;
    float *states_, *to_states_;  // [length, size], behind the state before the first token
    float* decays_;               // [length, size]
    float* to_mixes_;             // [length, 2 * size]: of B and C, before the sum over channels
    float *steps_, *sums_;        // [length, lanes]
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
    const Index vectors = divide_up(scan.width, lanes);
    parallel(scan.trees.rows * vectors, [=](Index item) {
        Selection(scan, item / vectors).forward(item % vectors * lanes, output);
    });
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
