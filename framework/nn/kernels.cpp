// The fused operations on single tokens, and the convolution.

#include "tomnn/nn/kernels.hpp"

#include <ATen/ATen.h>

#include "nn/fused.hpp"
#include "nn/precision.hpp"
#include "nn/reference.hpp"

namespace tomnn::nn {
namespace {

Tensor activation(const Tensor& x, std::int64_t output_width, void (*forward)(cpu::Rows, float*),
                  void (*backward)(cpu::Rows, const float*, float*)) {
    const Tensor output = floats({x.size(0), output_width});
    forward(rows_of(x), out(output));
    return record(output, {x}, 1, [backward](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats(saved[0].sizes())};
        backward(rows_of(saved[0]), in(gradient), out(result[0]));
        return result;
    });
}

/// A function from the input, the weight and any bias to what the kernels take.
auto convolution_for(const char* operation, const Tensor& x, const Tensor& weight,
                     const Batch& batch) {
    TORCH_CHECK(
        weight.dim() == 2 && weight.size(1) == x.size(1) && x.size(0) == batch.tokens.numel(),
        operation, ": input ", x.sizes(), " does not fit weight ", weight.sizes(),
        " and the batch");
    return [trees = Trees(batch)](const Tensors& given) {
        return cpu::Convolution{trees.view(),     given[0].size(1),
                                given[1].size(0), in(given[0]),
                                in(given[1]),     given.size() > 2 ? in(given[2]) : nullptr};
    };
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& addend) {
    if (!fusable(x, weight, addend)) return reference::linear(x, weight, addend);
    const std::int64_t tokens = x.size(0);
    const std::int64_t fan_in = x.size(1);
    const std::int64_t fan_out = weight.size(0);
    const bool has_addend = addend.defined();
    const bool is_bias = has_addend && addend.dim() == 1;
    TORCH_CHECK(weight.dim() == 2 && weight.size(1) == fan_in, "linear: input ", x.sizes(),
                " does not fit weight ", weight.sizes());
    TORCH_CHECK(!has_addend || (addend.size(-1) == fan_out &&
                                addend.numel() == (is_bias ? 1 : tokens) * fan_out),
                "linear: the addend is neither [", fan_out, "] nor [", tokens, ", ", fan_out, "]");
    const bool bf16 = takes_bf16(weight);
    const Tensor output = floats({tokens, fan_out});
    cpu::active()->multiply({tokens, fan_out, fan_in, straight(x), transposed(weight), out(output),
                             in(addend), is_bias ? 0 : fan_out, bf16});
    Tensors inputs{x, weight};
    if (has_addend) inputs.push_back(addend);
    return record(output, inputs, 2, [=](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats({tokens, fan_in}), floats({fan_out, fan_in})};
        cpu::active()->multiply({fan_out, fan_in, tokens, transposed(gradient), straight(saved[0]),
                                 out(result[1]), nullptr, 0, bf16});
        cpu::active()->multiply({tokens, fan_in, fan_out, straight(gradient), straight(saved[1]),
                                 out(result[0]), nullptr, 0, bf16});
        if (has_addend) result.push_back(is_bias ? sum_of_rows(gradient) : gradient);
        return result;
    });
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon) {
    if (!fusable(x, weight)) return reference::rms_norm(x, weight, epsilon);
    TORCH_CHECK(weight.numel() == x.size(1), "rms_norm: input ", x.sizes(), " does not fit weight ",
                weight.sizes());
    const auto floor = static_cast<float>(epsilon);
    const Tensor output = floats(x.sizes());
    cpu::active()->rms_norm(rows_of(x), in(weight), floor, out(output));
    return record(output, {x, weight}, 2, [floor](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats(saved[0].sizes()), floats(saved[1].sizes())};
        cpu::active()->rms_norm_backward(rows_of(saved[0]), in(saved[1]), floor, in(gradient),
                                         out(result[0]), out(result[1]));
        return result;
    });
}

Tensor swiglu(const Tensor& gate_and_up) {
    if (!fusable(gate_and_up)) return reference::swiglu(gate_and_up);
    TORCH_CHECK(gate_and_up.size(1) % 2 == 0, "swiglu: ", gate_and_up.sizes(),
                " has no two halves");
    return activation(gate_and_up, gate_and_up.size(1) / 2, cpu::active()->swiglu,
                      cpu::active()->swiglu_backward);
}

Tensor gelu(const Tensor& x) {
    if (!fusable(x)) return reference::gelu(x);
    return activation(x, x.size(1), cpu::active()->gelu, cpu::active()->gelu_backward);
}

Tensor gather(const Tensor& table, const Tensor& indices) {
    if (!fusable(table) || !indices.is_contiguous()) return reference::gather(table, indices);
    const std::int64_t table_rows = table.size(0);
    const std::int64_t count = indices.numel();
    require_rows(table, indices);
    const Tensor output = floats({count, table.size(1)});
    cpu::active()->gather(rows_of(table), indices_of(indices), count, out(output));
    return record(output, {table}, 0, [=](const Tensor& gradient, const Tensors& /*saved*/) {
        Tensors result{floats({table_rows, gradient.size(1)})};
        cpu::active()->gather_backward(rows_of(gradient), indices_of(indices), table_rows,
                                       out(result[0]));
        return result;
    });
}

Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch) {
    if (!fusable(x, weight)) return reference::short_convolution(x, weight, batch);
    const auto describe = convolution_for("short_convolution", x, weight, batch);
    const Tensors inputs{x, weight};
    const Tensor output = floats(x.sizes());
    cpu::active()->convolve(describe(inputs), out(output));
    return record(output, inputs, 2, [describe](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats(saved[0].sizes()), floats(saved[1].sizes())};
        cpu::active()->convolve_backward(describe(saved), in(gradient), out(result[0]),
                                         out(result[1]));
        return result;
    });
}

Tensor silu_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Batch& batch) {
    if (!fusable(x, weight, bias)) return reference::silu_convolution(x, weight, bias, batch);
    const auto describe = convolution_for("silu_convolution", x, weight, batch);
    TORCH_CHECK(!bias.defined() || bias.sizes() == x.sizes().slice(1), "silu_convolution: bias ",
                bias.sizes(), " does not fit input ", x.sizes());
    Tensors inputs{x, weight};
    if (bias.defined()) inputs.push_back(bias);
    const Tensor output = floats(x.sizes());
    cpu::active()->silu_convolve(describe(inputs), out(output));
    return record(output, inputs, inputs.size(),
                  [describe](const Tensor& gradient, const Tensors& saved) {
                      const std::int64_t taps = saved[1].size(0);
                      const Tensor to_input = floats(saved[0].sizes());
                      const Tensor both = floats({taps + 1, saved[1].size(1)});
                      cpu::active()->silu_convolve_backward(describe(saved), in(gradient),
                                                            out(to_input), out(both));
                      Tensors result{to_input, both.narrow(0, 0, taps), both[taps]};
                      result.resize(saved.size());
                      return result;
                  });
}

}  // namespace tomnn::nn
