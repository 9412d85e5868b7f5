#pragma once

#include <ATen/TensorOperators.h>

#include <array>
#include <functional>
#include <memory>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// A tensor [tokens, width] that is worked out when somebody needs it, and only as far. So a sum is
/// made inside the product before it, a last layer runs only where answers are read, and a first
/// layer once for each word. It converts to and from Tensor, which works out every token: whatever
/// is done with it gives the same values as plain tensors would.
class States {
  public:
    /// `values` must not be changed in place afterwards.
    States(Tensor values);
    operator Tensor() const { return tensor(); }
    Tensor tensor() const;

    struct Source;
    explicit States(std::shared_ptr<Source> source) : source_(std::move(source)) {}
    Source& source() const { return *source_; }

  private:
    std::shared_ptr<Source> source_;
};

States operator+(const States& left, const States& right);
/// The tensor has a row for each token, or one row for all.
States operator+(const States& left, const Tensor& right);
inline States operator+(const Tensor& left, const States& right) { return right + left; }
// Other arithmetic is that of tensors.
using at::operator+;
using at::operator-;
using at::operator*;
using at::operator/;

/// function(x), which must treat each token alone and draw no random numbers.
States per_token(const States& x, std::function<Tensor(const Tensor&)> function);
States gelu(const States& x);

/// The columns of x in equal parts.
template <std::size_t Count>
std::array<Tensor, Count> chunks(const States& x) {
    const Tensor parts = x.tensor().unflatten(1, {Count, -1});
    const std::vector<Tensor> all = parts.unbind(1);
    std::array<Tensor, Count> result;
    std::copy(all.begin(), all.end(), result.begin());
    return result;
}

}  // namespace tomnn::nn
