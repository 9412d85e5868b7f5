#pragma once

// Vectors of the instruction set that this file is being compiled for, named by TOMNN_ISA.

#include "table.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {

#if defined(__AVX512F__)
inline constexpr int lanes = 16;
#define TOMNN_EACH_LANE(f)                                                                         \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), \
        f(15)
#elif defined(__AVX2__)
inline constexpr int lanes = 8;
#define TOMNN_EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
inline constexpr int lanes = 4;
#define TOMNN_EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

// Lane i takes lane source(i) of `first` and `second` laid end to end. GCC 11 lacks Clang's form.
#ifdef __clang__
#define TOMNN_SHUFFLE(Indices, first, second, source) \
    __builtin_shufflevector(first, second, TOMNN_EACH_LANE(source))
#else
#define TOMNN_SHUFFLE(Indices, first, second, source) \
    __builtin_shuffle(first, second, Indices{TOMNN_EACH_LANE(source)})
#endif

#define TOMNN_INLINE [[gnu::always_inline]] inline
#define TOMNN_UNROLL _Pragma("GCC unroll 16")

using Vector = float __attribute__((vector_size(lanes * 4)));
using Integers = int __attribute__((vector_size(lanes * 4)));

constexpr Index lesser(Index left, Index right) { return left < right ? left : right; }
constexpr Index greater(Index left, Index right) { return left > right ? left : right; }
constexpr Index divide_up(Index value, Index unit) { return (value + unit - 1) / unit; }
constexpr Index round_up(Index value, Index unit) { return divide_up(value, unit) * unit; }

struct Span {
    Index first, count;
};

/// Part `number` of `total` items, cut into nearly equal parts.
constexpr Span share(Index total, Index number, Index parts) {
    return {total * number / parts, total * (number + 1) / parts - total * number / parts};
}

TOMNN_INLINE Vector splat(float value) { return value - Vector{}; }

/// Lanes past `count` are zero, and their memory is not touched.
TOMNN_INLINE Vector load(const float* from, Index count = lanes) {
    if (count < lanes) [[unlikely]] {
#ifdef __AVX512F__
        return __builtin_ia32_loadups512_mask(from, Vector{}, (1 << greater(count, 0)) - 1);
#else
        float padded[lanes] = {};
        for (Index lane = 0; lane < count; ++lane) padded[lane] = from[lane];
        return __builtin_bit_cast(Vector, padded);
#endif
    }
    Vector value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

TOMNN_INLINE void store(float* to, Vector value, Index count = lanes) {
    if (count < lanes) [[unlikely]] {
#ifdef __AVX512F__
        __builtin_ia32_storeups512_mask(to, value, (1 << count) - 1);
#else
        float all[lanes];
        __builtin_memcpy(all, &value, sizeof value);
        for (Index lane = 0; lane < count; ++lane) to[lane] = all[lane];
#endif
    } else {
        __builtin_memcpy(to, &value, sizeof value);
    }
}

/// Calls body(offset, count) on each vector of `size` floats; only the last is short.
template <class Body>
TOMNN_INLINE void each_vector(Index size, Body body) {
    Index at = 0;
    for (; at + lanes <= size; at += lanes) body(at, Index{lanes});
    if (at < size) body(at, size - at);
}

/// Lane i takes the value of lane i ^ Distance.
template <int Distance>
TOMNN_INLINE Vector swap_lanes(Vector value) {
#define TOMNN_SWAPPED(lane) ((lane) ^ Distance)
    return TOMNN_SHUFFLE(Integers, value, value, TOMNN_SWAPPED);
}

template <int Distance = lanes / 2>
TOMNN_INLINE float sum_lanes(Vector value) {
    if constexpr (Distance == 0) {
        return value[0];
    } else {
        return sum_lanes<Distance / 2>(value + swap_lanes<Distance>(value));
    }
}

#define TOMNN_ITSELF(lane) (lane)
inline constexpr Integers lane_numbers{TOMNN_EACH_LANE(TOMNN_ITSELF)};

TOMNN_INLINE Vector plus(Vector left, Vector right) { return left + right; }
TOMNN_INLINE Vector larger(Vector left, Vector right) { return left > right ? left : right; }

/// Joins the lanes of each of Count vectors, in fewer steps than one by one. The result of vector i
/// fills the ith of Count equal parts.
template <Vector (*Join)(Vector, Vector), int Distance = lanes / 2, int Count>
TOMNN_INLINE Vector fold_each(const Vector (&values)[Count]) {
#define TOMNN_STAYING(lane) ((lane) & Distance ? (lane) + lanes : (lane))
#define TOMNN_CROSSING(lane) (TOMNN_STAYING(lane) ^ Distance)
    if constexpr (Distance == 0) {
        return values[0];
    } else {
        constexpr int half = (Count + 1) / 2;
        Vector next[half];
        TOMNN_UNROLL
        for (int at = 0; at < half; ++at) {
            const Vector first = values[at];
            const Vector second = values[at + Count / 2];
            next[at] = Join(TOMNN_SHUFFLE(Integers, first, second, TOMNN_STAYING),
                            TOMNN_SHUFFLE(Integers, first, second, TOMNN_CROSSING));
        }
        return fold_each<Join, Distance / 2>(next);
    }
}

/// Keeps an address whole. With an index in it, Intel's processors split a multiplication in two.
TOMNN_INLINE const float* opaque(const float* address) {
    asm("" : "+r"(address));
    return address;
}

/// Transposes a square by log2(lanes) perfect shuffles.
TOMNN_INLINE void transpose(Vector (&rows)[lanes]) {
#define TOMNN_LOW(lane) ((lane) / 2 + (lane) % 2 * lanes)
#define TOMNN_HIGH(lane) (TOMNN_LOW(lane) + lanes / 2)
    TOMNN_UNROLL
    for (int round = 0; round < __builtin_ctz(lanes); ++round) {
        Vector next[lanes];
        TOMNN_UNROLL
        for (Index row = 0; row < lanes / 2; ++row) {
            const Vector upper = rows[row];
            const Vector lower = rows[row + lanes / 2];
            next[2 * row] = TOMNN_SHUFFLE(Integers, upper, lower, TOMNN_LOW);
            next[2 * row + 1] = TOMNN_SHUFFLE(Integers, upper, lower, TOMNN_HIGH);
        }
        TOMNN_UNROLL
        for (int row = 0; row < lanes; ++row) rows[row] = next[row];
    }
}

inline constexpr float log2_e = 1.44269504F;

/// 2^x to a relative 3e-7, for x up to 127. Below -86 it is 0, which keeps denormal numbers and
/// their slow arithmetic out of what follows. NaN stays NaN.
TOMNN_INLINE Vector power_of_two(Vector x) {
    constexpr float rounder = 0x1.8p23F + 127;  // the low bits of a sum are then an exponent
    const Vector shifted = x + rounder;
    const Vector rest = x - (shifted - rounder);
    Vector series = rest * 1.3276472e-3F + 9.6755413e-3F;
    series = series * rest + 5.5507133e-2F;
    series = series * rest + 0.24022120F;
    series = series * rest + 0.69314697F;
    series = series * rest + 1.0F;
    const Integers scale = __builtin_bit_cast(Integers, shifted) << 23;
    return x < -86.0F ? Vector{} : series * __builtin_bit_cast(Vector, scale);
}

TOMNN_INLINE Vector exponential(Vector x) { return power_of_two(x * log2_e); }

TOMNN_INLINE Vector sigmoid(Vector x) {
    const Vector power = x * -log2_e;
    return 1.0F / (1.0F + power_of_two(power > 86.0F ? splat(86.0F) : power));
}

/// The slope of x * sigmoid(x), given both.
TOMNN_INLINE Vector silu_slope(Vector x, Vector open) { return open * (1.0F + x * (1.0F - open)); }

inline void sum_parts(Rows parts, float* result) {
    constexpr Index stretch = 1024;
    const auto add_up = [=](Index number) {
        const Index first = number * stretch;
        each_vector(lesser(stretch, parts.width - first), [=](Index at, Index used) {
            Vector sum{};
            for (Index part = 0; part < parts.count; ++part) {
                sum += load(parts.data + part * parts.width + first + at, used);
            }
            store(result + first + at, sum, used);
        });
    };
    parallel(divide_up(parts.width, stretch), add_up, parts.count * parts.width);
}

/// Calls body(item, sums) for every item, where `sums` are `size` floats that it adds to, and
/// leaves their total in `total`. It takes `least` items to be worth a thread.
template <class Body>
void parallel_sum(Index items, Index size, float* total, Body body, Index least = 1) {
    const Index parts = lesser(16, divide_up(items, least));
    float* partial = scratch(Scratch::partial, parts * size);
    parallel(parts, [=](Index part) {
        float* sums = partial + part * size;
        __builtin_memset(sums, 0, size * sizeof(float));
        for (Index item = items * part / parts; item < items * (part + 1) / parts; ++item) {
            body(item, sums);
        }
    });
    sum_parts({partial, parts, size}, total);
}

TOMNN_INLINE void add_to(float* to, Vector value, Index count) {
    store(to, load(to, count) + value, count);
}

/// `count` is a multiple of `lanes`.
TOMNN_INLINE float* cleared(float* floats, Index count) {
    for (Index at = 0; at < count; at += lanes) store(floats + at, Vector{});
    return floats;
}

/// Hands out consecutive parts of one scratch buffer.
struct Parts {
    float* next;
    float* take(Index floats) { return (next += floats) - floats; }
};

/// While it lives, this thread rounds denormal numbers to 0. A gradient that fades along a row
/// would reach them, and their arithmetic is slow.
class NoDenormals {
#ifdef __SSE__
  public:
    NoDenormals() { __builtin_ia32_ldmxcsr(before_ | flush_to_zero); }
    ~NoDenormals() { __builtin_ia32_ldmxcsr(before_); }
    NoDenormals(const NoDenormals&) = delete;
    NoDenormals& operator=(const NoDenormals&) = delete;

  private:
    static constexpr unsigned flush_to_zero = 0x8000;
    unsigned before_ = __builtin_ia32_stmxcsr();
#endif
};

void multiply(const Product& product);
Index pack(const Product& product, float* to);
void attend(const Attention& attention, float* output);
void attend_backward(const Attention& attention, const float* gradient, float* to_queries,
                     float* to_keys);
void convolve(const Convolution& given, float* output);
void convolve_backward(const Convolution& given, const float* gradient, float* to_input,
                       float* to_weight);
void silu_convolve(const Convolution& given, float* output);
void silu_convolve_backward(const Convolution& given, const float* gradient, float* to_input,
                            float* to_parameters);
void scan(const Scan& scan, float* output);
void scan_backward(const Scan& scan, const float* gradient, float* to_decay, float* to_input);
void gru(const Gru& gru, const float* gates, const float* bias, float* output, float* kept);
void gru_backward(const Gru& gru, const float* kept, const float* gradient, float* to_gates,
                  float* to_recalled);
void lstm(const Lstm& lstm, const float* gates, float* output, float* kept);
void lstm_backward(const Lstm& lstm, const float* kept, const float* gradient, float* to_gates);
void selective_scan(const SelectiveScan& scan, float* output);
void selective_scan_backward(const SelectiveScan& scan, const float* gradient, float* to_input,
                             float* to_parameters);
void delta_rule(const DeltaRule& rule, float* output);
void delta_rule_backward(const DeltaRule& rule, const float* gradient, float* to_input);
const Table& table();

}  // namespace tomnn::nn::cpu::TOMNN_ISA
