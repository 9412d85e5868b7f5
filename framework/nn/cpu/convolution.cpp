// Short causal convolutions over trees, a channel at a time.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

/// Calls body(tap, source) for a token and those before it on its own branch.
template <class Body>
TOMNN_INLINE void each_tap(const Convolution& convolution, Index token, Body body) {
    for (Index tap = 0; tap < convolution.taps && token >= 0; ++tap) {
        body(tap * convolution.width, token * convolution.width);
        token = convolution.trees.previous[token];
    }
}

/// `sum` and the taps of a token.
TOMNN_INLINE Vector with_taps(Vector sum, const Convolution& convolution, Index token, Index at,
                              Index count) {
    each_tap(convolution, token, [&](Index tap, Index source) {
        sum += load(convolution.weight + tap + at, count) *
               load(convolution.input + source + at, count);
    });
    return sum;
}

TOMNN_INLINE Vector before_silu(const Convolution& convolution, Index token, Index at,
                                Index count) {
    const Vector bias = convolution.bias != nullptr ? load(convolution.bias + at, count) : Vector{};
    return with_taps(bias, convolution, token, at, count);
}

/// `to_sum` is the gradient of one token's sum.
TOMNN_INLINE void taps_backward(const Convolution& convolution, Index token, const float* to_sum,
                                float* to_input, float* to_weight) {
    each_tap(convolution, token, [&](Index tap, Index source) {
        each_vector(convolution.width, [&](Index at, Index count) {
            const Vector incoming = load(to_sum + at, count);
            add_to(to_input + source + at, incoming * load(convolution.weight + tap + at, count),
                   count);
            add_to(to_weight + tap + at, incoming * load(convolution.input + source + at, count),
                   count);
        });
    });
}

}  // namespace

void convolve(const Convolution& given, float* output) {
    parallel(given.trees.row_starts[given.trees.rows], [convolution = given, output](Index token) {
        each_vector(convolution.width, [&](Index at, Index count) {
            const Index own = token * convolution.width + at;
            const Vector input = load(convolution.input + own, count);
            store(output + own, with_taps(input, convolution, token, at, count), count);
        });
    });
}

void convolve_backward(const Convolution& given, const float* gradient, float* to_input,
                       float* to_weight) {
    const Index width = given.width;
    parallel_sum(given.trees.rows, given.taps * width, to_weight,
                 [=, convolution = given](Index row, float* sums) {
                     const Index* starts = convolution.trees.row_starts;
                     for (Index token = starts[row]; token < starts[row + 1]; ++token) {
                         __builtin_memcpy(to_input + token * width, gradient + token * width,
                                          width * sizeof(float));
                         taps_backward(convolution, token, gradient + token * width, to_input,
                                       sums);
                     }
                 });
}

void silu_convolve(const Convolution& given, float* output) {
    parallel(given.trees.row_starts[given.trees.rows], [convolution = given, output](Index token) {
        each_vector(convolution.width, [&](Index at, Index count) {
            const Vector sum = before_silu(convolution, token, at, count);
            store(output + token * convolution.width + at, sum * sigmoid(sum), count);
        });
    });
}

void silu_convolve_backward(const Convolution& given, const float* gradient, float* to_input,
                            float* to_parameters) {
    const auto row_backward = [=](Index row, float* sums) {
        const Convolution convolution = given;  // a copy, which the stores below cannot alias
        const Index width = convolution.width;
        float* to_sum = scratch(Scratch::mixer, width);
        const Index* starts = convolution.trees.row_starts;
        for (Index token = starts[row]; token < starts[row + 1]; ++token) {
            each_vector(width, [&](Index at, Index count) {
                const Vector sum = before_silu(convolution, token, at, count);
                const Vector incoming =
                    load(gradient + token * width + at, count) * silu_slope(sum, sigmoid(sum));
                store(to_sum + at, incoming, count);
                store(to_input + token * width + at, Vector{}, count);
                add_to(sums + convolution.taps * width + at, incoming, count);
            });
            taps_backward(convolution, token, to_sum, to_input, sums);
        }
    };
    parallel_sum(given.trees.rows, (given.taps + 1) * given.width, to_parameters, row_backward);
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
