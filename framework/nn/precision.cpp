#include "nn/precision.hpp"

#include <ATen/autocast_mode.h>

namespace tomnn::nn {
namespace {

thread_local Precision precision_in_use = Precision::fp32;

}  // namespace

PrecisionScope::PrecisionScope(Precision precision, c10::Device device)
    : outer_(precision_in_use), outer_autocast_(at::autocast::is_autocast_enabled(at::kCUDA)) {
    precision_in_use = precision;
    if (!device.is_cuda()) return;
    at::autocast::set_autocast_enabled(at::kCUDA, precision != Precision::fp32);
    at::autocast::set_autocast_dtype(at::kCUDA, at::kBFloat16);
}

PrecisionScope::~PrecisionScope() {
    precision_in_use = outer_;
    at::autocast::set_autocast_enabled(at::kCUDA, outer_autocast_);
    at::autocast::clear_cache();  // it holds copies of weights that are about to change
}

Precision PrecisionScope::current() { return precision_in_use; }

}  // namespace tomnn::nn
