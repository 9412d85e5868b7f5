// Joins the CPU kernels to autograd. The kernels trust their arguments, so shapes are checked here.

#include "tomnn/nn/kernels.hpp"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <mutex>

#include "nn/cpu/table.hpp"
#include "nn/precision.hpp"
#include "nn/reference.hpp"

namespace tomnn::nn {
namespace {

using Tensors = std::vector<Tensor>;
/// From the output's gradient and the inputs to the inputs' gradients.
using Backward = std::function<Tensors(const Tensor& gradient, const Tensors& inputs)>;

struct Closure : torch::CustomClassHolder {
    explicit Closure(Backward function) : backward(std::move(function)) {}
    Backward backward;
};

struct Step {
    Tensor output;
    Backward backward;
    std::size_t inputs_needed;
};

/// One autograd node for every kernel: the output is already there when it is recorded.
struct Recorded : torch::autograd::Function<Recorded> {
    static Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                          Step* step) {
        context->save_for_backward(inputs.slice(0, step->inputs_needed).vec());
        context->saved_data["backward"] =
            c10::IValue::make_capsule(c10::make_intrusive<Closure>(std::move(step->backward)));
        return step->output;
    }

    static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& gradients) {
        const auto closure = c10::static_intrusive_pointer_cast<Closure>(
            context->saved_data["backward"].toCapsule());
        Tensors result =
            closure->backward(gradients[0].contiguous(), context->get_saved_variables());
        result.emplace_back();  // for `step`
        return result;
    }
};

/// `backward` is given the first `inputs_needed` inputs; the others are not kept alive.
Tensor record(Tensor output, const Tensors& inputs, std::size_t inputs_needed, Backward backward) {
    if (!at::GradMode::is_enabled()) return output;
    Step step{std::move(output), std::move(backward), inputs_needed};
    return Recorded::apply(at::TensorList(inputs), &step);
}

template <class... Rest>
bool fusable(const Tensor& x, const Rest&... rest) {
    const auto suits = [](const Tensor& tensor) {
        return !tensor.defined() || (tensor.is_cpu() && tensor.scalar_type() == at::kFloat &&
                                     tensor.is_contiguous() && tensor.numel() > 0);
    };
    return cpu::active() != nullptr && x.dim() == 2 && suits(x) && (suits(rest) && ...);
}

const float* in(const Tensor& tensor) {
    return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr;
}
float* out(const Tensor& tensor) { return tensor.mutable_data_ptr<float>(); }
const cpu::Index* indices_of(const Tensor& tensor) {
    return tensor.defined() ? tensor.const_data_ptr<cpu::Index>() : nullptr;
}
cpu::Rows rows_of(const Tensor& x) { return {in(x), x.size(0), x.size(1)}; }
cpu::Matrix straight(const Tensor& x) { return {in(x), x.size(1), 1}; }
cpu::Matrix transposed(const Tensor& x) { return {in(x), 1, x.size(1)}; }
Tensor floats(at::IntArrayRef shape) { return at::detail::empty_cpu(shape, at::kFloat); }

/// Keeps a batch's index tensors alive for a backward pass.
struct Trees {
    explicit Trees(const Batch& batch)
        : row_starts(batch.row_starts),
          positions(batch.positions),
          previous(batch.previous),
          ends(batch.ends) {}

    cpu::Trees view() const {
        return {row_starts.numel() - 1, indices_of(row_starts), indices_of(positions),
                indices_of(previous), indices_of(ends)};
    }

    Tensor row_starts, positions, previous, ends;
};

bool wants_bf16(const Tensor& weight) {
    const Precision precision = PrecisionScope::current();
    const bool large = std::min(weight.size(0), weight.size(1)) >= 128;
    return precision == Precision::bf16 || (precision == Precision::automatic && large);
}

/// The gradient of the fused projections of distinct tokens. Threads would race to add to a key
/// that several rows share, so each repeat gets a spare row, and those are added afterwards.
Tensor attend_backward_with_repeats(cpu::Attention attention, const DistinctTokens& distinct,
                                    const Tensor& gradient) {
    const std::int64_t tokens = distinct.places.numel();
    const std::int64_t count = distinct.firsts.numel();
    const cpu::Index* places = indices_of(distinct.places);
    const cpu::Index* firsts = indices_of(distinct.firsts);
    std::vector<cpu::Index> rows(tokens);
    for (std::int64_t token = 0, spare = count; token < tokens; ++token) {
        rows[token] = firsts[places[token]] == token ? places[token] : spare++;
    }
    attention.gradient_rows = rows.data();

    const std::int64_t stride = attention.key_stride;
    const std::int64_t key_offset = attention.heads * attention.head_width;
    const Tensor result = floats({tokens, stride});
    float* to_keys = out(result) + key_offset;
    cpu::active()->attend_backward(attention, in(gradient), out(result), to_keys);
    for (std::int64_t token = 0; token < tokens; ++token) {
        if (rows[token] < count) continue;
        float* sum = to_keys + places[token] * stride;
        std::transform(sum, sum + stride - key_offset, to_keys + rows[token] * stride, sum,
                       std::plus());
    }
    return result.narrow(0, 0, count);
}

/// `inputs` is the fused projections, or the read-outs' queries and then the keys and values.
Tensor fused_attention(const Tensors& inputs, const Batch& batch, Heads heads, const Tensor& rotary,
                       const DistinctTokens& distinct) {
    const bool apart = inputs.size() == 2;
    const bool repeats = distinct.firsts.defined();
    const std::int64_t query_width = heads.count * heads.width;
    const std::int64_t key_offset = apart ? 0 : query_width;
    TORCH_CHECK(
        heads.count % heads.kv_count == 0 &&
            inputs.back().size(0) == (repeats ? distinct.firsts : batch.tokens).numel() &&
            (!repeats || (distinct.places.numel() == batch.tokens.numel() &&
                          distinct.first_starts.numel() == batch.rows + 1)) &&
            inputs.back().size(1) == key_offset + 2 * heads.kv_count * heads.width &&
            (!apart || inputs[0].sizes() == at::IntArrayRef({batch.readouts.numel(), query_width})),
        "attention: ", inputs.back().sizes(), " does not fit the batch and the heads");
    if (rotary.defined()) {
        TORCH_CHECK(heads.width % 2 == 0 && rotary.numel() == rotary.size(0) * 2 * heads.width &&
                        (rotary.size(0) >= batch.length ||
                         batch.positions.max().item<std::int64_t>() < rotary.size(0)),
                    "attention: the rotary table ", rotary.sizes(), " does not fit the batch");
    }
    const Tensor askers = apart ? batch.readouts : distinct.firsts;
    const Tensor token_starts = repeats ? distinct.first_starts : batch.row_starts;
    const Tensor starts = apart ? batch.readout_starts : token_starts;
    const auto describe = [=, trees = Trees(batch)](const Tensors& given) {
        return cpu::Attention{trees.view(),         indices_of(starts),
                              indices_of(askers),   heads.count,
                              heads.kv_count,       heads.width,
                              in(rotary),           in(given[0]),
                              given[0].size(1),     in(given.back()) + key_offset,
                              given.back().size(1), indices_of(distinct.places)};
    };
    const Tensor output = floats({inputs[0].size(0), query_width});
    cpu::active()->attend(describe(inputs), out(output));
    return record(output, inputs, inputs.size(), [=](const Tensor& gradient, const Tensors& saved) {
        if (repeats) {
            return Tensors{attend_backward_with_repeats(describe(saved), distinct, gradient)};
        }
        Tensors result;
        for (const Tensor& input : saved) result.push_back(floats(input.sizes()));
        cpu::active()->attend_backward(describe(saved), in(gradient), out(result[0]),
                                       out(result.back()) + key_offset);
        return result;
    });
}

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

/// Of the generator that dropout draws from. The meta device has none.
Tensor random_state(c10::Device device) {
    if (device.is_meta()) return {};
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    return generator.get_state();
}

void set_random_state(c10::Device device, const Tensor& state) {
    if (!state.defined()) return;
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    generator.set_state(state);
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
    const bool bf16 = wants_bf16(weight) && cpu::active()->has_bf16;
    if (bf16) PrecisionScope::note_bf16();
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
        if (has_addend) result.push_back(is_bias ? gradient.sum(0) : gradient);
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
    for (const std::int64_t index : at::IntArrayRef(indices_of(indices), count)) {
        TORCH_CHECK(index >= 0 && index < table_rows, "gather: no row ", index, " in ",
                    table.sizes());
    }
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
    TORCH_CHECK(
        weight.dim() == 2 && weight.size(1) == x.size(1) && x.size(0) == batch.tokens.numel(),
        "short_convolution: input ", x.sizes(), " does not fit weight ", weight.sizes(),
        " and the batch");
    const auto describe = [trees = Trees(batch)](const Tensors& given) {
        return cpu::Convolution{trees.view(), given[0].size(1), given[1].size(0), in(given[0]),
                                in(given[1])};
    };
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

Tensor rotary_table(std::int64_t positions, std::int64_t head_width, double base) {
    const Tensor frequencies =
        at::pow(base, at::arange(0, head_width, 2, at::kDouble) / -static_cast<double>(head_width));
    const Tensor angles = at::outer(at::arange(positions, at::kDouble), frequencies);
    return at::cat({angles.cos(), angles.cos(), -angles.sin(), angles.sin()}, 1)
        .view({positions, 2, head_width})
        .to(at::kFloat);
}

Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Tensor& rotary,
                 const DistinctTokens& distinct) {
    if (!fusable(qkv, rotary)) {
        return distinct.pick(reference::attention(distinct.spread(qkv), batch, heads, rotary));
    }
    return fused_attention({qkv}, batch, heads, rotary, distinct);
}

Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Tensor& rotary) {
    if (!fusable(queries, keys_and_values, rotary)) {
        return reference::attention_at_readouts(queries, keys_and_values, batch, heads, rotary);
    }
    return fused_attention({queries, keys_and_values}, batch, heads, rotary, {});
}

Tensor checkpointed(const Batch& batch, const Tensor& x,
                    std::function<Tensor(const Tensor&)> layer) {
    if (!batch.checkpoint || !at::GradMode::is_enabled() || !x.requires_grad()) return layer(x);
    const Precision precision = PrecisionScope::current();
    const Tensor randomness = random_state(x.device());
    Tensor output;
    {
        const at::NoGradGuard keep_nothing;
        output = layer(x);
    }
    return record(output, {x}, 1,
                  [layer = std::move(layer), precision, randomness](const Tensor& gradient,
                                                                    const Tensors& saved) {
                      const Tensor input = saved[0].detach().requires_grad_();
                      const Tensor again = [&] {
                          const at::AutoGradMode keep_all(true);
                          const PrecisionScope scope(precision, input.device());
                          const Tensor resumed = random_state(input.device());
                          set_random_state(input.device(), randomness);
                          Tensor result = layer(input);
                          set_random_state(input.device(), resumed);
                          return result;
                      }();
                      torch::autograd::backward({again},
                                                {gradient});  // also reaches the layer's parameters
                      return Tensors{input.grad()};
                  });
}

}  // namespace tomnn::nn
