#include "tomnn/nn/batch.hpp"

#include <ATen/ATen.h>

#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {

Tensor Batch::grid() const {
    const Tensor places =
        row_starts.narrow(0, 0, rows).unsqueeze(1) + at::arange(length, tokens.options());
    return at::minimum(places, row_starts.narrow(0, 1, rows).unsqueeze(1) - 1);
}

Tensor Batch::mask() const {
    const Tensor indices = grid();
    const Tensor place = at::arange(length, tokens.options());
    const Tensor key_ends =
        ends.flatten().index_select(0, indices.flatten()).view({rows, 1, 1, length});
    return place.le(place.unsqueeze(1)) & indices.view({rows, 1, length, 1}).lt(key_ends);
}

Tensor Batch::read(const Tensor& states) const { return gather(states.flatten(0, -2), readouts); }

}  // namespace tomnn::nn
