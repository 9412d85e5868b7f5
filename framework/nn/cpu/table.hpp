#pragma once

// The CPU kernels, on raw floats. The sources in this folder are compiled once per instruction
// set, and each build fills one Table. They include neither LibTorch nor the standard library's
// templates: the linker would keep one copy of an inline function, perhaps the AVX-512 one.
//
// Every sum runs in an order that depends on the shapes alone, not on the number of threads.

#include <cstdint>

namespace tomnn::nn::cpu {

using Index = std::int64_t;

struct Matrix {
    const float* data;
    Index row_stride;
    Index column_stride;  // one of the two strides is 1
};

/// result [rows, columns] = left [rows, depth] x right [depth, columns] + addend
struct Product {
    Index rows, columns, depth;
    Matrix left, right;
    float* result;
    const float* addend = nullptr;
    Index addend_stride = 0;  // 0 repeats one row, as for a bias
    bool bf16 = false;
};

/// The trees of a batch: see Batch.
struct Trees {
    Index rows;
    const Index* row_starts;
    const Index* positions;
    const Index* previous;
    const Index* ends;
};

struct Attention {
    Trees trees;
    const Index* query_starts;
    const Index* query_tokens;  // null when every token asks
    Index heads, kv_heads, head_width;
    const float* rotary;  // [positions, 2, head_width]: cosines, then signed sines; may be null
    const float* queries;
    Index query_stride;
    const float* keys;  // a token's values follow its keys
    Index key_stride;
    // Per token, its row of `keys` and its row of their gradient. Null for the token's own index.
    const Index* key_rows = nullptr;
    const Index* gradient_rows = nullptr;
};

struct Convolution {
    Trees trees;
    Index width, taps;
    const float* input;
    const float* weight;  // [taps, width]
};

struct Rows {
    const float* data;
    Index count, width;
};

struct AdamWUpdate {
    float gradient_scale, decay, one_minus_beta1, beta2, one_minus_beta2;
    float step_size, second_correction, epsilon;
};

struct Table {
    const char* name;
    bool has_bf16;
    void (*multiply)(const Product&);
    void (*attend)(const Attention&, float* output);
    void (*attend_backward)(const Attention&, const float* gradient, float* to_queries,
                            float* to_keys);
    void (*rms_norm)(Rows input, const float* weight, float epsilon, float* output);
    void (*rms_norm_backward)(Rows input, const float* weight, float epsilon, const float* gradient,
                              float* to_input, float* to_weight);
    void (*swiglu)(Rows input, float* output);
    void (*swiglu_backward)(Rows input, const float* gradient, float* to_input);
    void (*gelu)(Rows input, float* output);
    void (*gelu_backward)(Rows input, const float* gradient, float* to_input);
    void (*gather)(Rows table, const Index* indices, Index count, float* output);
    void (*gather_backward)(Rows gradient, const Index* indices, Index table_rows, float* to_table);
    void (*convolve)(const Convolution&, float* output);
    void (*convolve_backward)(const Convolution&, const float* gradient, float* to_input,
                              float* to_weight);
    // These two run on the calling thread.
    float (*sum_of_squares)(const float* values, Index count);
    void (*adamw)(const AdamWUpdate&, Index count, const float* gradient, float* weight,
                  float* first, float* second);
};

/// The kernels in use, or null when the plain LibTorch versions are.
const Table* active();

// What the kernels need from the outside, compiled for any processor.

Index thread_count();
/// Shares 0 to `count` out among the threads. Inside such a call it runs on the caller alone.
void run_parallel(Index count, void (*body)(const void*, Index, Index), const void* closure);

enum class Scratch : std::uint8_t { left, right, partial, attention, count };
/// This thread's buffer for one purpose, 64-byte aligned. It only ever grows.
float* scratch(Scratch purpose, Index floats);

}  // namespace tomnn::nn::cpu
