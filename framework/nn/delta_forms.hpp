#pragma once

#include "nn/cpu/table.hpp"

namespace tomnn::nn {

inline cpu::DeltaForm delta_rule_form(cpu::Index heads, cpu::Index width, double strongest) {
    return {heads, width, 1, static_cast<float>(strongest), 1e-4F, true};
}

/// Dividing the query by the root of the width comes to a larger epsilon in the norm.
inline cpu::DeltaForm delta_product_form(cpu::Index heads, cpu::Index width, cpu::Index steps,
                                         double strongest) {
    return {heads, width, steps, static_cast<float>(strongest), 1e-6F * static_cast<float>(width),
            false};
}

}  // namespace tomnn::nn
