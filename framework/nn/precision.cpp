#include "nn/precision.hpp"

#include <ATen/autocast_mode.h>

namespace tomnn::nn {
namespace {

thread_local Precision precision_in_use = Precision::fp32;
thread_local std::uint64_t bf16_products = 0;

}  // namespace

PrecisionScope::PrecisionScope(Precision precision, c10::Device device)
    : outer_(precision_in_use),
      outer_autocast_(at::autocast::is_autocast_enabled(at::kCUDA)),
      products_before_(bf16_products) {
    precision_in_use = precision;
    if (!device.is_cuda()) return;
    at::autocast::set_autocast_enabled(at::kCUDA, precision != Precision::fp32);
    at::autocast::set_autocast_dtype(at::kCUDA, at::kBFloat16);
    if (precision != Precision::fp32) note_bf16();
}

PrecisionScope::~PrecisionScope() {
    precision_in_use = outer_;
    at::autocast::set_autocast_enabled(at::kCUDA, outer_autocast_);
    at::autocast::clear_cache();  // it holds copies of weights that are about to change
}

Precision PrecisionScope::current() { return precision_in_use; }
bool PrecisionScope::used_bf16() const { return bf16_products > products_before_; }
void PrecisionScope::note_bf16() { ++bf16_products; }

}  // namespace tomnn::nn
