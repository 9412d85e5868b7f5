#pragma once

// Joins the CPU kernels to autograd. The kernels trust their arguments, so callers check shapes.

#include <ATen/EmptyTensor.h>

#include <functional>
#include <vector>

#include "nn/cpu/table.hpp"
#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

using Tensors = std::vector<Tensor>;
/// From the output's gradient and the inputs to the inputs' gradients.
using Backward = std::function<Tensors(const Tensor& gradient, const Tensors& inputs)>;

/// `backward` is given the first `inputs_needed` inputs; the others are not kept alive.
Tensor record(Tensor output, const Tensors& inputs, std::size_t inputs_needed, Backward backward);

template <class... Rest>
bool fusable(const Tensor& x, const Rest&... rest) {
    const auto suits = [](const Tensor& tensor) {
        return !tensor.defined() || (tensor.is_cpu() && tensor.scalar_type() == at::kFloat &&
                                     tensor.is_contiguous() && tensor.numel() > 0);
    };
    return cpu::active() != nullptr && x.dim() == 2 && suits(x) && (suits(rest) && ...);
}

inline const float* in(const Tensor& tensor) {
    return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr;
}
inline float* out(const Tensor& tensor) { return tensor.mutable_data_ptr<float>(); }
inline const cpu::Index* indices_of(const Tensor& tensor) {
    return tensor.defined() ? tensor.const_data_ptr<cpu::Index>() : nullptr;
}
inline cpu::Rows rows_of(const Tensor& x) { return {in(x), x.size(0), x.size(1)}; }
inline cpu::Matrix straight(const Tensor& x) { return {in(x), x.size(1), 1}; }
inline cpu::Matrix transposed(const Tensor& x) { return {in(x), 1, x.size(1)}; }
inline Tensor floats(at::IntArrayRef shape) { return at::detail::empty_cpu(shape, at::kFloat); }

inline void require_rows(const Tensor& table, const Tensor& indices) {
    const std::int64_t rows = table.size(0);
    for (const std::int64_t index : at::IntArrayRef(indices_of(indices), indices.numel())) {
        TORCH_CHECK(index >= 0 && index < rows, "gather: no row ", index, " in ", table.sizes());
    }
}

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

inline Tensor sum_of_rows(const Tensor& x) {
    const Tensor sum = floats({x.size(1)});
    cpu::active()->sum_rows(rows_of(x), out(sum));
    return sum;
}

}  // namespace tomnn::nn
