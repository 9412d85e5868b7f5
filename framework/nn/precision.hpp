#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Device.h>

#include <boost/core/noncopyable.hpp>
#include <cstdint>

#include "nn/cpu/table.hpp"

namespace tomnn::nn {

enum class Precision : std::uint8_t {
    fp32,
    bf16,       // matrix products; everything else stays fp32
    automatic,  // bf16 where the hardware has it and the product is large enough to gain
};

/// Whether products with `weight` are large enough to gain from bf16.
bool gains_from_bf16(const at::Tensor& weight);

/// Whether the CPU's kernels multiply by `weight` in bf16, which is then noted.
bool takes_bf16(const at::Tensor& weight);

/// Whether work on `device` is plain LibTorch, with bf16 by autocast.
bool takes_gpu_path(c10::Device device);

/// While it lives the CPU takes that path too, so that the path can be checked without a GPU.
class GpuRehearsal : boost::noncopyable {
  public:
    GpuRehearsal();
    ~GpuRehearsal();

  private:
    const cpu::Table* kernels_;
};

/// While it lives, plain LibTorch on a CPU multiplies in bf16 if our kernels would for `widest`.
/// That is how a Python module gets the precision of its run. A `whole_model` gets the bf16 that
/// was asked for by name on any processor, since LibTorch emulates it.
class CpuAutocast : boost::noncopyable {
  public:
    CpuAutocast(const at::Tensor& widest, bool whole_model);
    ~CpuAutocast();

  private:
    bool outer_;
};

/// Sets the precision of the forward passes on this thread. Each backward pass follows its own
/// forward pass.
class PrecisionScope : boost::noncopyable {
  public:
    PrecisionScope(Precision precision, c10::Device device);
    ~PrecisionScope();

    static Precision current();
    /// Whether any product on this thread has been made in bf16 since the scope began. On a CPU
    /// that takes a processor that has it, and a model built on nn::linear.
    bool used_bf16() const;
    static void note_bf16();

  private:
    Precision outer_;
    c10::DeviceType type_;
    bool outer_autocast_;
    std::uint64_t products_before_;
};

}  // namespace tomnn::nn
