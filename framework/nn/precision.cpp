#include "nn/precision.hpp"

#include <ATen/autocast_mode.h>

#include <algorithm>

namespace tomnn::nn {
namespace {

thread_local Precision precision_in_use = Precision::fp32;
thread_local std::uint64_t bf16_products = 0;
bool rehearsing = false;

void set_autocast(c10::DeviceType type, bool on) {
    at::autocast::set_autocast_enabled(type, on);
    at::autocast::set_autocast_dtype(type, at::kBFloat16);
    // The uses of a weight would share one copy in bf16, and sum their gradients in that. A copy
    // made inside checkpointed() would take no gradient at all.
    at::autocast::set_autocast_cache_enabled(false);
}

}  // namespace

bool gains_from_bf16(const at::Tensor& weight) {
    return weight.dim() >= 2 && std::min(weight.size(-2), weight.size(-1)) >= 128;
}

bool takes_bf16(const at::Tensor& weight) {
    const bool wanted = precision_in_use == Precision::bf16 ||
                        (precision_in_use == Precision::automatic && gains_from_bf16(weight));
    if (!wanted || !cpu::active()->has_bf16) return false;
    PrecisionScope::note_bf16();
    return true;
}

bool takes_gpu_path(c10::Device device) {
    return device.is_cuda() || (rehearsing && device.is_cpu());
}

GpuRehearsal::GpuRehearsal() : kernels_(cpu::exchange(nullptr)) { rehearsing = true; }

GpuRehearsal::~GpuRehearsal() {
    rehearsing = false;
    cpu::exchange(kernels_);
}

CpuAutocast::CpuAutocast(const at::Tensor& widest, bool whole_model)
    : outer_(at::autocast::is_autocast_enabled(at::kCPU)) {
    if (!widest.defined() || !widest.is_cpu()) return;
    const bool by_name = whole_model && precision_in_use == Precision::bf16;
    if (!by_name && (cpu::active() == nullptr || !takes_bf16(widest))) return;
    set_autocast(at::kCPU, true);
    PrecisionScope::note_bf16();
}

CpuAutocast::~CpuAutocast() { at::autocast::set_autocast_enabled(at::kCPU, outer_); }

PrecisionScope::PrecisionScope(Precision precision, c10::Device device)
    : outer_(precision_in_use),
      type_(device.is_cuda() ? at::kCUDA : at::kCPU),
      outer_autocast_(at::autocast::is_autocast_enabled(type_)),
      products_before_(bf16_products) {
    precision_in_use = precision;
    if (!takes_gpu_path(device)) return;
    set_autocast(type_, precision != Precision::fp32);
    if (precision != Precision::fp32) note_bf16();
}

PrecisionScope::~PrecisionScope() {
    precision_in_use = outer_;
    at::autocast::set_autocast_enabled(type_, outer_autocast_);
}

Precision PrecisionScope::current() { return precision_in_use; }
bool PrecisionScope::used_bf16() const { return bf16_products > products_before_; }
void PrecisionScope::note_bf16() { ++bf16_products; }

}  // namespace tomnn::nn
