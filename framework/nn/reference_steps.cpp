// The recurrences, one token at a time.

#include <ATen/ATen.h>

#include "nn/reference.hpp"

namespace tomnn::nn::reference {

Steps scan_steps(std::int64_t width) {
    return {{width}, [](const Tensor& x, Tensor& state) {
                return state = x.select(1, 0) * state + x.select(1, 1);
            }};
}

Steps gru_steps(const Tensor& weight, const Tensor& bias) {
    return {{weight.size(1)}, [=](const Tensor& x, Tensor& state) {
                const auto given = x.chunk(3, 1);
                const auto recalled = at::linear(state, weight, bias).chunk(3, 1);
                const Tensor fresh =
                    (given[2] + (given[0] + recalled[0]).sigmoid() * recalled[2]).tanh();
                return state = fresh + (given[1] + recalled[1]).sigmoid() * (state - fresh);
            }};
}

Steps lstm_steps(const Tensor& weight) {
    return {{2, weight.size(1)}, [=](const Tensor& x, Tensor& state) {  // the output and the cell
                const auto gates = (x + at::linear(state.select(1, 0), weight)).chunk(4, 1);
                const Tensor cell =
                    gates[1].sigmoid() * state.select(1, 1) + gates[0].sigmoid() * gates[2].tanh();
                Tensor output = gates[3].sigmoid() * cell.tanh();
                state = at::stack({output, cell}, 1);
                return output;
            }};
}

Steps selective_scan_steps(const Tensor& log_rates, const Tensor& skip) {
    const std::int64_t width = skip.numel();
    const std::int64_t size = log_rates.numel() / width;
    const Tensor rates = -log_rates.view({size, width}).exp();
    return {{size, width}, [=](const Tensor& x, Tensor& state) {
                const auto part = x.split_with_sizes({width, width, width, size, size}, 1);
                const Tensor step = at::softplus(part[2]).unsqueeze(1);
                state = (step * rates).exp() * state +
                        step * part[0].unsqueeze(1) * part[3].unsqueeze(2);
                return ((state * part[4].unsqueeze(2)).sum(1) + skip * part[0]) * at::silu(part[1]);
            }};
}

Steps silu_convolution_steps(const Tensor& weight, const Tensor& bias) {
    const std::int64_t earlier = weight.size(0) - 1;
    return {{earlier, weight.size(1)}, [=](const Tensor& x, Tensor& state) {
                const Tensor latest_first = at::cat({x.unsqueeze(1), state}, 1);
                state = latest_first.narrow(1, 0, earlier);
                const Tensor sum = (latest_first * weight).sum(1);
                return at::silu(bias.defined() ? sum + bias : sum);
            }};
}

Steps delta_steps(const cpu::DeltaForm& form) {
    const auto unit = [](const Tensor& x) {  // as a column
        return (x * (x.square().sum(-1, true) + cpu::DeltaForm::length_epsilon).rsqrt())
            .unsqueeze(3);
    };
    const auto cell = [=](const Tensor& x, Tensor& memory) {
        const std::int64_t steps = form.steps, wide = form.columns() - (steps + 1) * form.heads;
        const auto part =
            x.narrow(1, 0, wide).unflatten(1, {-1, form.heads, form.head_width}).unbind(1);
        const auto gates = x.slice(1, wide).view({-1, steps + 1, form.heads, 1, 1}).unbind(1);
        // [tokens, heads, key channel, value channel]
        memory = (form.decay_is_logit ? gates[steps].sigmoid() : gates[steps]) * memory;
        for (std::int64_t step = 0; step < steps; ++step) {
            const Tensor key = unit(part[1 + step]);
            const Tensor error = part[1 + steps + step].unsqueeze(2) - (key * memory).sum(2, true);
            memory = memory + key * (form.strongest * gates[step].sigmoid() * error);
        }
        const Tensor answer = (unit(part[0]) * memory).sum(2);
        const Tensor scale = (answer.square().mean(-1, true) + form.output_epsilon).rsqrt();
        return (answer * scale * at::silu(part.back())).flatten(1);
    };
    return {{form.heads, form.head_width, form.head_width}, cell};
}

}  // namespace tomnn::nn::reference
