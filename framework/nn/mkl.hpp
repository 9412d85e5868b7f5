#pragma once

#include "nn/cpu/table.hpp"

namespace tomnn::nn::cpu {

/// Whether LibTorch has MKL and the processor is Intel's. On AMD's, MKL runs at half our speed.
bool mkl_is_faster();

/// The same kernels, except that large fp32 products go to MKL. The first call chooses them.
const Table& with_mkl(const Table& best);

}  // namespace tomnn::nn::cpu
