// The recurrences in a few large operations. Only the GRU and the LSTM keep their
// workings for the backward pass. The others work them out again.

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "nn/fused.hpp"
#include "nn/reference.hpp"
#include "nn/tree_index.hpp"

namespace tomnn::nn::reference {
namespace {

/// function(inputs), which keeps nothing but its inputs.
Tensor recomputed(const Tensors& inputs, const std::function<Tensor(const Tensors&)>& function) {
    const Tensor output = [&] {
        const at::NoGradGuard keep_nothing;
        return function(inputs);
    }();
    return record(output, inputs, inputs.size(), [function](const Tensor& gradient, Tensors saved) {
        for (Tensor& input : saved) input = input.detach().requires_grad_();
        const at::AutoGradMode keep_all(true);
        const c10::impl::ExcludeDispatchKeyGuard in_fp32(c10::autocast_dispatch_keyset);
        return torch::autograd::grad({function(saved)}, saved, {gradient});
    });
}

/// Calls round(factors, places) for each jump. A token's factor is the product of the decays that
/// its jump passes, and 0 if it would pass the root.
template <class Round>
void each_jump(const Tensor& decay, const TreeIndex::Jumps& jumps, const Round& round) {
    Tensor factors = decay * jumps.has_parent.unsqueeze(1);
    for (const Tensor& places : jumps.places) {
        round(factors, places);
        if (&places != &jumps.places.back()) factors.mul_(factors.index_select(0, places));
    }
}

Tensor scan_by(const Tensor& decay, const Tensor& input, const TreeIndex::Jumps& jumps) {
    const Tensor states = input.detach().clone();
    each_jump(decay.detach(), jumps, [&](const Tensor& factors, const Tensor& places) {
        states.addcmul_(factors, states.index_select(0, places));
    });
    // The rounds commute, so their transposes may come in the same order.
    return record(states.alias(), {decay, input}, 1,
                  [=](const Tensor& gradient, const Tensors& saved) {
                      const Tensor to_input = gradient.clone();
                      each_jump(saved[0], jumps, [&](const Tensor& factors, const Tensor& places) {
                          to_input.index_add_(0, places, factors * to_input);
                      });
                      return Tensors{states.index_select(0, jumps.places[0])
                                         .mul_(jumps.has_parent.unsqueeze(1))
                                         .mul_(to_input),
                                     to_input};
                  });
}

/// A row for each Householder step of each token, and a last one that changes no memory:
/// [steps, heads, query | key | value | beta | log of the decay | whether that is negative].
Tensor delta_table(const Tensor& input, const cpu::DeltaForm& form) {
    const std::int64_t steps = form.steps, wide = form.columns() - (steps + 1) * form.heads;
    const Tensors halves = input.split_with_sizes({wide, form.columns() - wide}, 1);
    const Tensors part = halves[0]
                             .unflatten(1, {-1, form.heads, form.head_width})
                             .split_with_sizes({1 + steps, steps, 1}, 1);
    const Tensors gates =
        halves[1].unflatten(1, {-1, form.heads, 1}).split_with_sizes({steps, 1}, 1);
    const Tensors units =
        (part[0] * (part[0].square().sum(-1, true) + cpu::DeltaForm::length_epsilon).rsqrt())
            .split_with_sizes({1, steps}, 1);
    const Tensor decay = form.decay_is_logit ? gates[1].sigmoid() : gates[1];
    const Tensor is_negative = decay.lt(0);
    const Tensor at_first_step =
        at::constant_pad_nd(at::cat({at::where(is_negative, -decay, decay).clamp_min(1e-30).log(),
                                     is_negative.to(decay.scalar_type())},
                                    3),
                            {0, 0, 0, 0, 0, steps - 1});
    return at::constant_pad_nd(at::cat({units[0].expand_as(units[1]), units[1], part[1],
                                        form.strongest * gates[0].sigmoid(), at_first_step},
                                       3),
                               {0, 0, 0, 0, 0, 0, 0, 1});
}

/// Takes `memory`, [sequences * heads, key channel, value channel], along the tokens of `grid`, and
/// gives what their queries read: [places of the grid, heads, width].
Tensor delta_along(const Tensor& table, const Tensor& grid, Tensor& memory) {
    const std::int64_t steps = table.size(1), heads = table.size(2), width = memory.size(1);
    const std::int64_t length = grid.size(0), sequences = grid.size(1);
    const std::int64_t longest_chunk =
        std::max<std::int64_t>(std::clamp<std::int64_t>(width, 16, 64) / steps, 1);
    const std::int64_t chunks = (length + longest_chunk - 1) / longest_chunk;
    const std::int64_t tokens = (length + chunks - 1) / chunks, size = tokens * steps;
    const Tensor padded =
        at::constant_pad_nd(grid, {0, 0, 0, chunks * tokens - length}, table.size(0) - 1);
    // Each is [chunks, sequences * heads, size, ...].
    const Tensors part = table.index_select(0, padded.flatten())
                             .view({chunks, tokens, sequences, steps, heads, -1})
                             .permute({0, 2, 4, 1, 3, 5})
                             .reshape({chunks, sequences * heads, size, -1})
                             .split_with_sizes({width, width, width, 1, 1, 1}, 3);
    const Tensor &queries = part[0], &keys = part[1], &values = part[2], &betas = part[3],
                 &logs = part[4];

    // What is left at a step of the chunk's first memory, and of each earlier step's writing.
    const Tensor signs = 1 - 2 * part[5].detach().cumsum(2).remainder(2);
    const Tensor of_first = logs.cumsum(2).exp() * signs;
    const Tensor of_each =
        logs.expand({-1, -1, -1, size}).tril(-1).cumsum(2).exp() * (signs * signs.mT()).tril();

    // A step writes `fresh`, less `held` times the first memory.
    const Tensors solved =
        at::linalg_solve_triangular((betas * of_each * keys.matmul(keys.mT())).tril(-1),
                                    betas * at::cat({values, of_first * keys}, 3),
                                    /*upper=*/false, /*left=*/true, /*unitriangular=*/true)
            .chunk(2, 3);
    const Tensors fresh = solved[0].unbind(), held = solved[1].unbind();
    const Tensors kept = of_first.narrow(2, size - 1, 1).unbind();
    const Tensors kept_keys = (keys.mT() * of_each.narrow(2, size - 1, 1)).unbind();
    const Tensors asking = (of_first * queries).unbind(),
                  scores = (of_each * queries.matmul(keys.mT())).unbind();
    Tensors read;
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
        const Tensor written = at::baddbmm(fresh[chunk], held[chunk], memory, 1, -1);
        read.push_back(at::baddbmm(asking[chunk].bmm(memory), scores[chunk], written));
        memory = at::baddbmm(kept[chunk] * memory, kept_keys[chunk], written);
    }
    return at::stack(read)
        .view({chunks, sequences, heads, tokens, steps, width})
        .select(4, steps - 1)
        .permute({0, 3, 1, 2, 4})
        .reshape({-1, heads, width})
        .narrow(0, 0, length * sequences);
}

/// The trunks, with the token `padding` in each place past a trunk's end.
Tensor padded_trunks(const Paths& paths, std::int64_t padding) {
    const Tensor is_real =
        at::arange(paths.trunks.size(0), paths.trunks.options()).unsqueeze(1).lt(paths.lengths);
    return at::where(is_real, paths.trunks, padding);
}

}  // namespace

Tensor scan(const Tensor& decay, const Tensor& input, const Batch& batch) {
    return scan_by(decay, input, TreeIndex::of(batch)->jumps());
}

Tensor selective_scan(const Tensor& input, const Tensor& log_rates, const Tensor& skip,
                      const Batch& batch) {
    const std::int64_t width = skip.numel(), size = log_rates.numel() / width;
    const auto parts_of = [=](const Tensor& x) {  // x, gate, d, B, C
        return x.split_with_sizes({width, width, width, size, size}, 1);
    };
    Tensor sum;
    for (std::int64_t first = 0; first < size; first += states_at_once) {
        const Tensor read = recomputed(
            {input, log_rates}, [=, jumps = TreeIndex::of(batch)->jumps()](const Tensors& given) {
                const auto own = [&](const Tensor& all, std::int64_t axis) {
                    return all.slice(axis, first, first + states_at_once);
                };
                const Tensors part = parts_of(given[0]);
                const Tensor step = at::softplus(part[2]).unsqueeze(1);
                const Tensor decay = (step * -own(given[1].view({size, width}), 0).exp()).exp();
                const Tensor written = step * part[0].unsqueeze(1) * own(part[3], 1).unsqueeze(2);
                const Tensor states =
                    scan_by(decay.flatten(1), written.flatten(1), jumps).view_as(decay);
                return (states * own(part[4], 1).unsqueeze(2)).sum(1);
            });
        sum = sum.defined() ? sum + read : read;
    }
    return recomputed({input, sum, skip}, [=](const Tensors& given) {
        const Tensors part = parts_of(given[0]);
        return at::addcmul(given[1], given[2], part[0]) * at::silu(part[1]);
    });
}

Tensor delta(const Tensor& input, const cpu::DeltaForm& form, const Batch& batch) {
    return recomputed({input}, [form, paths = TreeIndex::of(batch)->paths()](const Tensors& given) {
        const Tensor table = delta_table(given[0], form);
        const std::int64_t trunks = paths.trunks.size(1), width = form.head_width;
        Tensor memory = table.new_zeros({trunks * form.heads, width, width});
        Tensor read = delta_along(table, padded_trunks(paths, given[0].size(0)), memory);
        if (paths.forks.numel() > 0) {
            memory = memory.unflatten(0, {trunks, -1})
                         .index_select(0, paths.forks.remainder(trunks))
                         .flatten(0, 1);
            read = at::cat({read, delta_along(table, paths.branches, memory)});
        }
        const Tensor gate =
            given[0].narrow(1, (1 + 2 * form.steps) * form.heads * width, form.heads * width);
        return at::rms_norm(read.index_select(0, paths.places), {width}, {}, form.output_epsilon)
                   .flatten(1) *
               at::silu(gate);
    });
}

Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch) {
    const std::int64_t width = weight.size(1);
    const std::int64_t columns = 3 * width;
    // The gates are projected already, so the input's weight is the identity. cuDNN wants all four
    // in one block.
    Tensors weights = at::cat({at::eye(columns, weight.options()).flatten(), weight.flatten(),
                               at::zeros_like(bias), bias})
                          .split_with_sizes({columns * columns, columns * width, columns, columns});
    for (const int matrix : {0, 1}) weights[matrix] = weights[matrix].view({columns, -1});
    const auto along = [&](const Tensor& grid, const Tensor& start) {
        const Tensor input = gates.index_select(0, grid.flatten()).unflatten(0, grid.sizes());
        return std::get<0>(at::gru(input, start.unsqueeze(0), weights, /*has_biases=*/true,
                                   /*num_layers=*/1, /*dropout=*/0, at::GradMode::is_enabled(),
                                   /*bidirectional=*/false, /*batch_first=*/false))
            .flatten(0, 1);
    };
    const Paths paths = TreeIndex::of(batch)->paths();
    Tensor states = along(paths.trunks, gates.new_zeros({paths.trunks.size(1), width}));
    if (paths.forks.numel() > 0)
        states = at::cat({states, along(paths.branches, states.index_select(0, paths.forks))});
    return states.index_select(0, paths.places);
}

Tensor lstm(const Tensor& gates, const Tensor& weight, const Batch& batch) {
    const std::int64_t width = weight.size(1);
    const std::int64_t columns = 4 * width;
    Tensors weights = at::cat({at::eye(columns, weight.options()).flatten(), weight.flatten(),
                               weight.new_zeros({2 * columns})})
                          .split_with_sizes({columns * columns, columns * width, columns, columns});
    for (const int matrix : {0, 1}) weights[matrix] = weights[matrix].view({columns, -1});
    // LibTorch gives only the last cell. So a short trunk is padded with a token that lets nothing
    // in and forgets nothing.
    constexpr float saturated = 1e4;
    const Tensor padding = gates.new_full({1, columns}, -saturated);
    padding.narrow(1, width, width).fill_(saturated);
    const Tensor table = at::cat({gates, padding});
    const auto along = [&](const Tensor& grid, const Tensor& output, const Tensor& cell) {
        const Tensor input = table.index_select(0, grid.flatten()).unflatten(0, grid.sizes());
        const auto all = at::lstm(input, {output.unsqueeze(0), cell.unsqueeze(0)}, weights,
                                  /*has_biases=*/true, /*num_layers=*/1, /*dropout=*/0,
                                  at::GradMode::is_enabled(), /*bidirectional=*/false,
                                  /*batch_first=*/false);
        return std::pair{std::get<0>(all).flatten(0, 1), std::get<2>(all).squeeze(0)};
    };
    const Paths paths = TreeIndex::of(batch)->paths();
    const std::int64_t trunks = paths.trunks.size(1);
    const Tensor zeros = gates.new_zeros({trunks, width});
    auto [outputs, cells] = along(padded_trunks(paths, gates.size(0)), zeros, zeros);
    if (paths.forks.numel() > 0) {
        const Tensor at_forks = cells.index_select(0, paths.forks.remainder(trunks));
        outputs = at::cat(
            {outputs, along(paths.branches, outputs.index_select(0, paths.forks), at_forks).first});
    }
    return outputs.index_select(0, paths.places);
}

}  // namespace tomnn::nn::reference
