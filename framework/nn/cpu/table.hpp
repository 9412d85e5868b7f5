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
    const float* packed = nullptr;  // `right`, if Table::pack has prepared it
    bool amx = false;               // whether bf16 may use Intel's tiles; a Table sets it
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
    const float* slopes;  // [heads]: what a score loses for each token of distance; may be null
    const float* queries;
    Index query_stride;
    const float* keys;  // a token's values follow its keys
    Index key_stride;
    // Per token, its row of `keys` and its row of their gradient. Null for the token's own index.
    const Index* key_rows = nullptr;
    const Index* gradient_rows = nullptr;
    // If not 0, queries and keys are one table with so many rows, and `key_rows` finds both.
    Index words = 0;
    Index window = 0;  // a token sees only distances below this; 0 for all
    // [heads, bias_stride], or null. A score gains the entry at bias_origin less its distance.
    const float* bias = nullptr;
    Index bias_stride = 0, bias_origin = 0;
    float* to_bias = nullptr;  // [rows, heads, bias_stride], which the backward pass adds to
};

struct Convolution {
    Trees trees;
    Index width, taps;
    const float* input;
    const float* weight;  // [taps, width]
    // Only for the one with SiLU. It may be null.
    const float* bias = nullptr;
};

// The recurrences: tomnn/nn/recurrences.hpp has their equations and the layout of their inputs.

struct Scan {
    Trees trees;
    Index width;
    const float* decay;
    const float* input;
};

struct Gru {
    static constexpr Index kept_parts = 5;  // the state before, three gates and the recalled part
    Trees trees;
    Index width;
    const float* weight;  // [3 * width, width]
};

struct Lstm {
    // The output before, four gates, the cell before, and the tanh of the new cell.
    static constexpr Index kept_parts = 7;
    Trees trees;
    Index width;
    const float* weight;  // [4 * width, width]
};

struct SelectiveScan {
    Trees trees;
    Index width, state_size;
    const float* input;
    const float* log_rates;  // [state_size, width]
    const float* skip;
};

/// What delta_rule() and delta_product() differ in.
struct DeltaForm {
    static constexpr float length_epsilon = 1e-6F;
    Index heads, head_width, steps;
    float strongest;  // the largest beta
    float output_epsilon;
    bool decay_is_logit;

    [[gnu::always_inline]] Index columns() const {
        return heads * (steps + 1) * (2 * head_width + 1);
    }
};

struct DeltaRule {
    Trees trees;
    DeltaForm form;
    const float* input;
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
    // Prepares `right` for many products, and returns the floats that this takes. `to` may be null.
    Index (*pack)(const Product&, float* to);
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
    // Each row's loss, and its gradient times `scale`.
    void (*cross_entropy)(Rows logits, const Index* targets, float scale, float* losses,
                          float* to_logits);
    void (*gather)(Rows table, const Index* indices, Index count, float* output);
    void (*gather_backward)(Rows gradient, const Index* indices, Index table_rows, float* to_table);
    void (*convolve)(const Convolution&, float* output);
    void (*convolve_backward)(const Convolution&, const float* gradient, float* to_input,
                              float* to_weight);
    void (*silu_convolve)(const Convolution&, float* output);
    // `to_parameters` is [taps + 1, width]: the weight's gradient, then the bias's.
    void (*silu_convolve_backward)(const Convolution&, const float* gradient, float* to_input,
                                   float* to_parameters);
    void (*sum_rows)(Rows input, float* output);
    void (*sum_parts)(Rows input, float* output);  // the same, for a few long rows
    void (*scan)(const Scan&, float* output);
    void (*scan_backward)(const Scan&, const float* gradient, float* to_decay, float* to_input);
    // `kept` is [tokens, kept_parts * width], or null if no backward pass will follow.
    void (*gru)(const Gru&, const float* gates, const float* bias, float* output, float* kept);
    void (*gru_backward)(const Gru&, const float* kept, const float* gradient, float* to_gates,
                         float* to_recalled);
    void (*lstm)(const Lstm&, const float* gates, float* output, float* kept);
    void (*lstm_backward)(const Lstm&, const float* kept, const float* gradient, float* to_gates);
    void (*selective_scan)(const SelectiveScan&, float* output);
    // `to_parameters` is [state_size + 1, width]: the rates' gradient, then the skip's.
    void (*selective_scan_backward)(const SelectiveScan&, const float* gradient, float* to_input,
                                    float* to_parameters);
    void (*delta_rule)(const DeltaRule&, float* output);
    void (*delta_rule_backward)(const DeltaRule&, const float* gradient, float* to_input);
    // These run on the calling thread.
    void (*add)(const float* values, Index count, float* to);
    float (*sum_of_squares)(const float* values, Index count);
    void (*adamw)(const AdamWUpdate&, Index count, const float* gradient, float* weight,
                  float* first, float* second);
};

/// The kernels in use, or null when the plain LibTorch versions are.
const Table* active();
/// Puts `table` in their place, and returns them.
const Table* exchange(const Table* table);
namespace portable {
const Table& table();
}

/// Whether LibTorch has MKL and the processor is Intel's. On AMD's, MKL runs at half our speed.
bool mkl_is_faster();

/// The same kernels, except that large fp32 products go to MKL. The first call chooses them.
const Table& with_mkl(const Table& best);

// What the kernels need from the outside, compiled for any processor.

Index thread_count();
/// Shares 0 to `count` out among the threads. Inside such a call it runs on the caller alone.
void run_parallel(Index count, void (*body)(const void*, Index, Index), const void* closure);

/// Calls body(item) for each. Items of so few `floats` in all stay on the caller's thread.
template <class Body>
void parallel(Index count, const Body& body, Index floats = INT64_MAX) {
    constexpr Index worth_sharing = 1 << 15;
    const auto work = [](const void* closure, Index begin, Index end) {
        const Body local = *static_cast<const Body*>(closure);
        for (Index item = begin; item < end; ++item) local(item);
    };
    if (floats < worth_sharing) return work(&body, 0, count);
    run_parallel(count, work, &body);
}

enum class Scratch : std::uint8_t { left, right, partial, mixer, order, shared, chain, count };
/// This thread's buffer for one purpose, 64-byte aligned. It only ever grows.
float* scratch(Scratch purpose, Index floats);

}  // namespace tomnn::nn::cpu
