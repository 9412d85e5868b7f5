#pragma once

// The formats of a product's operands. Depth is counted in 32-bit words, each one float or two bf16
// values. Operands are converted while they are packed, so tensors stay fp32.

#include "simd.hpp"

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif

namespace tomnn::nn::cpu::TOMNN_ISA {

struct Fp32 {
    static constexpr Index per_word = 1;
    TOMNN_INLINE static Vector add_product(Vector sum, Vector left, Vector right) {
        return sum + left * right;
    }
    /// Consecutive words of one line, of which `left` values remain.
    TOMNN_INLINE static Vector along(const float* from, Index left) { return load(from, left); }
    /// The same word of `count` neighbouring lines.
    TOMNN_INLINE static Vector across(const float* from, Index /*stride*/, Index /*left*/,
                                      Index count) {
        return load(from, count);
    }
};

#ifdef __AVX512BF16__
struct Bf16 {
    static constexpr Index per_word = 2;
    TOMNN_INLINE static Vector add_product(Vector sum, Vector left, Vector right) {
        return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, left),
                                __builtin_bit_cast(__m512bh, right));
    }
    TOMNN_INLINE static Vector along(const float* from, Index left) {
        return __builtin_bit_cast(
            Vector, _mm512_cvtne2ps_pbh(load(from + lanes, left - lanes), load(from, left)));
    }
    TOMNN_INLINE static Vector across(const float* from, Index stride, Index left, Index count) {
        using Halves = short __attribute__((vector_size(64)));
        const Vector second = left > 1 ? load(from + stride, count) : Vector{};
        const auto both =
            __builtin_bit_cast(Halves, _mm512_cvtne2ps_pbh(second, load(from, count)));
#define TOMNN_PAIRED(lane) (lane), (lane) + 16
        return __builtin_bit_cast(Vector, TOMNN_SHUFFLE(Halves, both, both, TOMNN_PAIRED));
    }
};

void multiply_by_amx(const Product& product);
Index pack_for_amx(const Product& product, float* to);
#endif

}  // namespace tomnn::nn::cpu::TOMNN_ISA
