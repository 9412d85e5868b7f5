#include "tomnn/nn/recurrences.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "nn/delta_forms.hpp"
#include "nn/fused.hpp"
#include "nn/reference.hpp"
#include "nn/tree_index.hpp"

namespace tomnn::nn {
namespace {

/// A state in bf16 would gather a rounding error at every token.
Tensor exact(const Tensor& x) {
    return at::isReducedFloatingType(x.scalar_type()) ? x.to(at::kFloat) : x;
}

struct WithoutAutocast {
    c10::impl::ExcludeDispatchKeyGuard guard{c10::autocast_dispatch_keyset};
};

void check_columns(const char* operation, const Tensor& input, std::int64_t columns,
                   const Batch& batch) {
    const std::array wanted{batch.tokens.numel(), columns};
    TORCH_CHECK(input.sizes() == at::IntArrayRef(wanted), operation, ": an input is ",
                input.sizes(), ", and must be ", at::IntArrayRef(wanted));
}

std::int64_t delta_head_width(const Tensor& input, std::int64_t heads, std::int64_t steps) {
    TORCH_CHECK(heads > 0 && steps > 0, "the delta rule needs at least one head and one step");
    return std::max<std::int64_t>(1, input.size(-1) / heads / (steps + 1) / 2);
}

Tensor delta_in_form(const char* operation, const Tensor& input, const cpu::DeltaForm& form,
                     const Batch& batch) {
    check_columns(operation, input, form.columns(), batch);
    if (!fusable(input)) {
        const WithoutAutocast in_fp32;
        return reference::delta(exact(input), form, batch);
    }
    const auto describe = [form, trees = Trees(batch)](const Tensor& given) {
        return cpu::DeltaRule{trees.view(), form, in(given)};
    };
    const Tensor output = floats({input.size(0), form.heads * form.head_width});
    cpu::active()->delta_rule(describe(input), out(output));
    return record(output, {input}, 1, [describe](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats(saved[0].sizes())};
        cpu::active()->delta_rule_backward(describe(saved[0]), in(gradient), out(result[0]));
        return result;
    });
}

}  // namespace

Tensor scan(const Tensor& decay, const Tensor& input, const Batch& batch) {
    for (const Tensor& part : {input, decay}) check_columns("scan", part, input.size(-1), batch);
    const Tensors inputs{decay.contiguous(), input.contiguous()};
    if (!fusable(inputs[0], inputs[1]))
        return reference::scan(exact(inputs[0]), exact(inputs[1]), batch);
    const auto describe = [trees = Trees(batch)](const Tensors& given) {
        return cpu::Scan{trees.view(), given[0].size(1), in(given[0]), in(given[1])};
    };
    const Tensor output = floats(input.sizes());
    cpu::active()->scan(describe(inputs), out(output));
    return record(output, inputs, 2, [describe](const Tensor& gradient, const Tensors& saved) {
        Tensors result{floats(gradient.sizes()), floats(gradient.sizes())};
        cpu::active()->scan_backward(describe(saved), in(gradient), out(result[0]), out(result[1]));
        return result;
    });
}

Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch) {
    const std::int64_t width = weight.size(-1);
    TORCH_CHECK(weight.dim() == 2 && weight.size(0) == 3 * width && bias.numel() == 3 * width,
                "gru: weight ", weight.sizes(), " and bias ", bias.sizes(),
                " are not those of three gates");
    check_columns("gru", gates, 3 * width, batch);
    if (!fusable(gates, weight, bias)) {
        const WithoutAutocast in_fp32;
        return reference::gru(gates.to(weight.scalar_type()), weight, bias, batch);
    }
    const std::int64_t tokens = gates.size(0);
    const Trees trees(batch);
    const Tensor output = floats({tokens, width});
    const Tensor kept =
        at::GradMode::is_enabled() ? floats({tokens, cpu::Gru::kept_parts * width}) : Tensor();
    cpu::active()->gru({trees.view(), width, in(weight)}, in(gates), in(bias), out(output),
                       kept.defined() ? out(kept) : nullptr);
    return record(output, {weight, bias, gates}, 1,
                  [=](const Tensor& gradient, const Tensors& saved) {
                      const Tensor to_weight = floats(saved[0].sizes());
                      const Tensor to_gates = floats({tokens, 3 * width});
                      const Tensor to_recalled = floats({tokens, 3 * width});
                      cpu::active()->gru_backward({trees.view(), width, in(saved[0])}, in(kept),
                                                  in(gradient), out(to_gates), out(to_recalled));
                      // The states before each token are the first columns of `kept`.
                      cpu::active()->multiply({3 * width, width, tokens, transposed(to_recalled),
                                               straight(kept), out(to_weight)});
                      return Tensors{to_weight, sum_of_rows(to_recalled), to_gates};
                  });
}

Tensor lstm(const Tensor& gates, const Tensor& weight, const Batch& batch) {
    const std::int64_t width = weight.size(-1);
    TORCH_CHECK(weight.dim() == 2 && weight.size(0) == 4 * width, "lstm: weight ", weight.sizes(),
                " is not that of four gates");
    check_columns("lstm", gates, 4 * width, batch);
    if (!fusable(gates, weight)) {
        const WithoutAutocast in_fp32;
        return reference::lstm(gates.to(weight.scalar_type()), weight, batch);
    }
    const std::int64_t tokens = gates.size(0);
    const Trees trees(batch);
    const Tensor output = floats({tokens, width});
    const Tensor kept =
        at::GradMode::is_enabled() ? floats({tokens, cpu::Lstm::kept_parts * width}) : Tensor();
    cpu::active()->lstm({trees.view(), width, in(weight)}, in(gates), out(output),
                        kept.defined() ? out(kept) : nullptr);
    return record(output, {weight, gates}, 1, [=](const Tensor& gradient, const Tensors& saved) {
        const Tensor to_weight = floats(saved[0].sizes());
        const Tensor to_gates = floats({tokens, 4 * width});
        cpu::active()->lstm_backward({trees.view(), width, in(saved[0])}, in(kept), in(gradient),
                                     out(to_gates));
        // The outputs before each token are the first columns of `kept`.
        cpu::active()->multiply(
            {4 * width, width, tokens, transposed(to_gates), straight(kept), out(to_weight)});
        return Tensors{to_weight, to_gates};
    });
}

Tensor selective_scan(const Tensor& input, const Tensor& log_rates, const Tensor& skip,
                      const Batch& batch) {
    const std::int64_t width = skip.numel();
    TORCH_CHECK(
        skip.dim() == 1 && log_rates.dim() == 1 && width > 0 && log_rates.numel() % width == 0,
        "selective_scan: the rates ", log_rates.sizes(), " do not fit the skip ", skip.sizes());
    const std::int64_t size = log_rates.numel() / width;
    check_columns("selective_scan", input, 3 * width + 2 * size, batch);
    if (!fusable(input, log_rates, skip)) {
        const WithoutAutocast in_fp32;
        return reference::selective_scan(input.to(skip.scalar_type()), log_rates, skip, batch);
    }
    const auto describe = [=, trees = Trees(batch)](const Tensors& given) {
        return cpu::SelectiveScan{trees.view(), width,        size,
                                  in(given[0]), in(given[1]), in(given[2])};
    };
    const Tensors inputs{input, log_rates, skip};
    const Tensor output = floats({input.size(0), width});
    cpu::active()->selective_scan(describe(inputs), out(output));
    return record(output, inputs, 3, [=](const Tensor& gradient, const Tensors& saved) {
        const Tensor to_input = floats(saved[0].sizes());
        const Tensor both = floats({(size + 1) * width});
        cpu::active()->selective_scan_backward(describe(saved), in(gradient), out(to_input),
                                               out(both));
        return Tensors{to_input, both.narrow(0, 0, size * width),
                       both.narrow(0, size * width, width)};
    });
}

Tensor delta_rule(const Tensor& input, std::int64_t heads, double strongest, const Batch& batch) {
    return delta_in_form("delta_rule", input,
                         delta_rule_form(heads, delta_head_width(input, heads, 1), strongest),
                         batch);
}

Tensor delta_product(const Tensor& input, std::int64_t heads, std::int64_t steps, double strongest,
                     const Batch& batch) {
    return delta_in_form(
        "delta_product", input,
        delta_product_form(heads, delta_head_width(input, heads, steps), steps, strongest), batch);
}

Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Batch& batch,
             const Cell& cell) {
    TORCH_CHECK(input.size(0) == batch.tokens.numel(), "recur: the input ", input.sizes(),
                " must have a row for each of ", batch.tokens.numel(), " tokens");
    const std::shared_ptr<TreeIndex> index = TreeIndex::of(batch);
    const auto& [sizes, order, ranks, parents] = index->levels();
    const Tensors inputs = exact(input).index_select(0, order).split_with_sizes(sizes);

    std::vector<std::int64_t> shape{sizes[0]};
    shape.insert(shape.end(), state_shape.begin(), state_shape.end());
    Tensor state = inputs[0].new_zeros(shape);
    Tensors outputs{cell(inputs[0], state)};
    for (std::size_t level = 1; level < sizes.size(); ++level) {
        state = state.index_select(0, parents[level]);
        outputs.push_back(cell(inputs[level], state));
    }
    return at::cat(outputs).index_select(0, ranks);
}

}  // namespace tomnn::nn
