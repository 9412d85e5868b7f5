#include "nn/dropout.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <array>
#include <bit>
#include <cmath>

#include "nn/cost.hpp"
#include "nn/fused.hpp"
#include "tomnn/random.hpp"

namespace tomnn::nn {
namespace {

using Lots = std::array<std::uint16_t, 4>;  // of one draw
constexpr std::int64_t lots_per_draw = std::tuple_size_v<Lots>;
constexpr float different_lots = 1 << 16;
constexpr std::int64_t rows_per_thread = 256;

/// Clears the elements whose lots are below `cleared`, and scales the others up.
Tensor masked(const Tensor& x, int cleared, const Random& random) {
    const Tensor output = floats(x.sizes());
    const std::int64_t width = x.size(1);
    const float scale = different_lots / (different_lots - static_cast<float>(cleared));
    at::parallel_for(0, x.size(0), rows_per_thread, [&](std::int64_t first, std::int64_t end) {
        std::vector<std::uint16_t> lots(width + lots_per_draw);
        for (std::int64_t row = first; row < end; ++row) {
            Random of_row = random.stream(row);
            for (std::int64_t at = 0; at < width; at += lots_per_draw)
                std::ranges::copy(std::bit_cast<Lots>(of_row.next()), &lots[at]);
            const float* from = in(x) + row * width;
            float* to = out(output) + row * width;
            for (std::int64_t at = 0; at < width; ++at)
                to[at] = from[at] * (scale * static_cast<float>(lots[at] >= cleared));
        }
    });
    return output;
}

}  // namespace

Tensor dropout(const Tensor& input, double rate) {
    // A layer that runs again for a checkpoint must draw the same way, whatever its strides.
    const Tensor x = input.contiguous();
    if (!fusable(x) || sketching()) return at::dropout(x, rate, true);
    const auto cleared = static_cast<int>(std::lround(rate * different_lots));
    const Random random(at::empty({}, at::kLong).random_().item<std::int64_t>());
    return record(masked(x, cleared, random), {x}, 0,
                  [=](const Tensor& gradient, const Tensors& /*inputs*/) {
                      return Tensors{masked(gradient.contiguous(), cleared, random)};
                  });
}

}  // namespace tomnn::nn
