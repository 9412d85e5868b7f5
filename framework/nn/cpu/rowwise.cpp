// The kernels that pass once over rows of memory, and the table of this instruction set.

#include "simd.hpp"

namespace tomnn::nn::cpu::TOMNN_ISA {
namespace {

TOMNN_INLINE float sum_of_squares(const float* values, Index size) {
    Vector squares{};
    each_vector(size, [&](Index at, Index count) {
        const Vector value = load(values + at, count);
        squares += value * value;
    });
    return sum_lanes(squares);
}

constexpr Index least_rows = 128;  // for a part of a sum

TOMNN_INLINE float inverse_rms(const float* row, Index width, float epsilon) {
    return 1 / __builtin_sqrtf(sum_of_squares(row, width) / static_cast<float>(width) + epsilon);
}

void rms_norm(Rows input, const float* weight, float epsilon, float* output) {
    parallel(
        input.count,
        [=](Index row) {
            const float* from = input.data + row * input.width;
            const float scale = inverse_rms(from, input.width, epsilon);
            each_vector(input.width, [=](Index at, Index count) {
                store(output + row * input.width + at,
                      load(from + at, count) * scale * load(weight + at, count), count);
            });
        },
        input.count * input.width);
}

void rms_norm_backward(Rows input, const float* weight, float epsilon, const float* gradient,
                       float* to_input, float* to_weight) {
    const Index width = input.width;
    parallel_sum(
        input.count, width, to_weight,
        [=](Index row, float* sums) {
            const float* from = input.data + row * width;
            const float* upstream = gradient + row * width;
            const float scale = inverse_rms(from, width, epsilon);
            Vector along{};
            each_vector(width, [&](Index at, Index count) {
                along +=
                    load(upstream + at, count) * load(weight + at, count) * load(from + at, count);
            });
            const float projection = sum_lanes(along) * scale / static_cast<float>(width);
            each_vector(width, [=](Index at, Index count) {
                const Vector normed = load(from + at, count) * scale;
                const Vector incoming = load(upstream + at, count);
                add_to(sums + at, incoming * normed, count);
                store(to_input + row * width + at,
                      (incoming * load(weight + at, count) - normed * projection) * scale, count);
            });
        },
        least_rows);
}

void swiglu(Rows input, float* output) {
    const Index half = input.width / 2;
    parallel(input.count, [=](Index row) {
        const float* from = input.data + row * input.width;
        each_vector(half, [=](Index at, Index count) {
            const Vector gate = load(from + at, count);
            store(output + row * half + at, gate * sigmoid(gate) * load(from + half + at, count),
                  count);
        });
    });
}

void swiglu_backward(Rows input, const float* gradient, float* to_input) {
    const Index half = input.width / 2;
    parallel(input.count, [=](Index row) {
        const float* from = input.data + row * input.width;
        float* to = to_input + row * input.width;
        each_vector(half, [=](Index at, Index count) {
            const Vector gate = load(from + at, count);
            const Vector open = sigmoid(gate);
            const Vector incoming = load(gradient + row * half + at, count) * open;
            store(to + at, incoming * load(from + half + at, count) * (1.0F + gate * (1.0F - open)),
                  count);
            store(to + half + at, incoming * gate, count);
        });
    });
}

// GELU's tanh form is x * sigmoid(slope * (x + cubic * x^3)).
constexpr float gelu_slope = 1.5957691216F;
constexpr float gelu_cubic = 0.044715F;

void gelu(Rows input, float* output) {
    parallel(input.count, [=](Index row) {
        each_vector(input.width, [=](Index at, Index count) {
            const Vector x = load(input.data + row * input.width + at, count);
            store(output + row * input.width + at,
                  x * sigmoid(gelu_slope * (x + gelu_cubic * x * x * x)), count);
        });
    });
}

void gelu_backward(Rows input, const float* gradient, float* to_input) {
    parallel(input.count, [=](Index row) {
        each_vector(input.width, [=](Index column, Index count) {
            const Index at = row * input.width + column;
            const Vector x = load(input.data + at, count);
            const Vector open = sigmoid(gelu_slope * (x + gelu_cubic * x * x * x));
            const Vector inner = gelu_slope * (1.0F + 3 * gelu_cubic * x * x);
            store(to_input + at,
                  load(gradient + at, count) * open * (1.0F + x * (1.0F - open) * inner), count);
        });
    });
}

void cross_entropy(Rows logits, const Index* targets, float scale, float* losses,
                   float* to_logits) {
    const auto one = [=](Index row) {
        const float* from = logits.data + row * logits.width;
        float* to = to_logits + row * logits.width;
        const auto padded = [=](Index at, Index count) {
            return lane_numbers < static_cast<int>(count) ? load(from + at, count)
                                                          : splat(-__builtin_inff());
        };
        Vector largest[1] = {splat(from[0])}, sum{};
        each_vector(logits.width, [&](Index at, Index count) {
            largest[0] = larger(padded(at, count), largest[0]);
        });
        const float top = fold_each<larger>(largest)[0];
        each_vector(logits.width, [&](Index at, Index count) {
            const Vector weight = exponential(padded(at, count) - top);
            sum += weight;
            store(to + at, weight, count);
        });
        const float total = sum_lanes(sum);
        each_vector(logits.width, [=](Index at, Index count) {
            store(to + at, load(to + at, count) * (scale / total), count);
        });
        to[targets[row]] -= scale;
        losses[row] = __builtin_logf(total) + (top - from[targets[row]]);
    };
    parallel(logits.count, one, logits.count * logits.width);
}

void gather(Rows table, const Index* indices, Index rows, float* output) {
    parallel(
        rows,
        [=](Index row) {
            const float* from = table.data + indices[row] * table.width;
            each_vector(table.width, [=](Index at, Index count) {
                store(output + row * table.width + at, load(from + at, count), count);
            });
        },
        rows * table.width);
}

void gather_backward(Rows gradient, const Index* indices, Index table_rows, float* to_table) {
    const Index width = gradient.width;
    const auto add_row = [=](Index row, float* table) {
        float* to = table + indices[row] * width;
        each_vector(width, [=](Index at, Index count) {
            add_to(to + at, load(gradient.data + row * width + at, count), count);
        });
    };
    if (table_rows * 16 <= gradient.count) {
        return parallel_sum(gradient.count, table_rows * width, to_table, add_row);
    }
    const Index parts = thread_count();
    parallel(parts, [=](Index part) {
        const Index begin = table_rows * part / parts;
        const Index end = table_rows * (part + 1) / parts;
        __builtin_memset(to_table + begin * width, 0, (end - begin) * width * sizeof(float));
        for (Index row = 0; row < gradient.count; ++row) {
            if (indices[row] >= begin && indices[row] < end) add_row(row, to_table);
        }
    });
}

void sum_rows(Rows input, float* output) {
    parallel_sum(
        input.count, input.width, output,
        [=](Index row, float* sums) {
            each_vector(input.width, [=](Index at, Index count) {
                add_to(sums + at, load(input.data + row * input.width + at, count), count);
            });
        },
        least_rows);
}

void add(const float* values, Index size, float* to) {
    each_vector(size,
                [=](Index at, Index count) { add_to(to + at, load(values + at, count), count); });
}

void adamw(const AdamWUpdate& given, Index size, const float* __restrict gradient,
           float* __restrict weight, float* __restrict first, float* __restrict second) {
    const AdamWUpdate update = given;
    for (Index at = 0; at < size; ++at) {  // the compiler vectorises this one
        const float scaled = gradient[at] * update.gradient_scale;
        first[at] += update.one_minus_beta1 * (scaled - first[at]);
        second[at] = update.beta2 * second[at] + update.one_minus_beta2 * scaled * scaled;
        const float root = __builtin_sqrtf(second[at]) * update.second_correction + update.epsilon;
        weight[at] = weight[at] * update.decay - update.step_size * first[at] / root;
    }
}

}  // namespace

const Table& table() {
#ifdef __AVX512BF16__
    constexpr bool has_bf16 = true;
#else
    constexpr bool has_bf16 = false;
#endif
    static constexpr Table kernels{TOMNN_ISA_NAME,
                                   has_bf16,
                                   multiply,
                                   pack,
                                   attend,
                                   attend_backward,
                                   rms_norm,
                                   rms_norm_backward,
                                   swiglu,
                                   swiglu_backward,
                                   gelu,
                                   gelu_backward,
                                   cross_entropy,
                                   gather,
                                   gather_backward,
                                   convolve,
                                   convolve_backward,
                                   silu_convolve,
                                   silu_convolve_backward,
                                   sum_rows,
                                   sum_parts,
                                   scan,
                                   scan_backward,
                                   gru,
                                   gru_backward,
                                   lstm,
                                   lstm_backward,
                                   selective_scan,
                                   selective_scan_backward,
                                   delta_rule,
                                   delta_rule_backward,
                                   add,
                                   sum_of_squares,
                                   adamw};
    return kernels;
}

}  // namespace tomnn::nn::cpu::TOMNN_ISA
