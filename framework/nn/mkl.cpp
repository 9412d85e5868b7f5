// Hands large fp32 matrix products to MKL, where it beats ours: see docs/performance.md.

#include "nn/cpu/table.hpp"

#include <ATen/ATen.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace tomnn::nn::cpu {
namespace {

constexpr Index least_side_for_mkl = 384;

/// MKL promises the same bits, on any number of threads, only in this mode. It reads the variable
/// at its first call, which may come from any part of LibTorch.
[[gnu::constructor]] void ask_mkl_for_the_same_bits() {
    if (mkl_is_faster()) setenv("MKL_CBWR", "AUTO,STRICT", /*overwrite=*/0);
}

at::Tensor as_tensor(Matrix matrix, Index rows, Index columns) {
    return at::from_blob(const_cast<float*>(matrix.data), {rows, columns},
                         {matrix.row_stride, matrix.column_stride});
}

void multiply_by_mkl(const Product& product) {
    const at::Tensor left = as_tensor(product.left, product.rows, product.depth);
    const at::Tensor right = as_tensor(product.right, product.depth, product.columns);
    at::Tensor result = at::from_blob(product.result, {product.rows, product.columns});
    if (product.addend == nullptr) {
        at::mm_out(result, left, right);
    } else {
        const Matrix addend{product.addend, product.addend_stride, 1};
        at::addmm_out(result, as_tensor(addend, product.rows, product.columns), left, right);
    }
}

}  // namespace

bool mkl_is_faster() {
#ifdef __x86_64__
    __builtin_cpu_init();
    return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx2") && at::hasMKL();
#else
    return false;
#endif
}

const Table& with_mkl(const Table& best) {
    static const Table own = best;
    static const std::string name = std::string(own.name) + "_mkl";
    static const Table table = [] {
        Table mixed = own;
        mixed.name = name.c_str();
        mixed.multiply = [](const Product& product) {
            const bool small =
                std::min({product.rows, product.columns, product.depth}) < least_side_for_mkl;
            if (small || (product.bf16 && own.has_bf16)) return own.multiply(product);
            multiply_by_mkl(product);
        };
        return mixed;
    }();
    return table;
}

}  // namespace tomnn::nn::cpu
