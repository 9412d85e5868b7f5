#include "tomnn/nn/shape.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include "nn/cost.hpp"

namespace tomnn::nn {

Options shape_options(const Options& more) {
    Options options{
        Option::integer("width", 64, "Size of the residual stream.").range(2, 65536),
        Option::integer("layers", 2, "Number of layers.").range(1, 1024),
        Option::integer("heads", 4, "Heads of attention, and of delta and deltanet.")
            .range(1, 1024),
        Option::integer("feed_forward", 128, "Hidden size of the feed-forward layers.")
            .range(1, 262144),
        Option::flag("tied_head", false, "Use the embedding as the output layer."),
        Option::text(
            "initialization", "kaiming",
            "kaiming: He's normal weights. kaiming_uniform: PyTorch's default. normal: "
            "deviation 0.02, as in Hugging Face. local: kaiming_uniform, then first-layer "
            "head h starts on the token h + 1 back, and the second layer on matching ones.")
            .one_of({"kaiming", "kaiming_uniform", "normal", "local"}),
    };
    options.insert(options.end(), more.begin(), more.end());
    return options;
}

Shape::Shape(const ModelSetup& setup)
    : vocabulary(setup.vocabulary_size),
      width(setup.settings.integer("width")),
      layers(setup.settings.integer("layers")),
      heads(setup.settings.integer("heads")),
      feed_forward(setup.settings.integer("feed_forward")),
      tied_head(setup.settings.flag("tied_head")),
      initialization(setup.settings.text("initialization")) {}

std::int64_t head_width(const Settings& settings, std::int64_t multiple) {
    const std::int64_t width = settings.integer("width");
    const std::int64_t heads = settings.integer("heads");
    if (width % (heads * multiple) == 0) return width / heads;
    if (width % multiple != 0) {
        settings.reject("width", fmt::format("must be a multiple of {}", multiple));
    }

    std::vector<std::int64_t> near;  // the closest that fit, below and above
    for (std::int64_t count = 1; count <= width && (near.empty() || near.back() < heads); ++count) {
        if (width % (count * multiple) != 0) continue;
        if (count < heads) near.clear();
        near.push_back(count);
    }
    const std::string how =
        width % heads == 0 ? fmt::format(" into heads whose width is a multiple of {}", multiple)
                           : "";
    settings.reject("heads", fmt::format("does not divide model.width = {}{}; try {}", width, how,
                                         fmt::join(near, " or ")));
}

void initialize(torch::nn::Module& model, const std::string& initialization, std::uint64_t seed) {
    if (sketching()) return;
    for (const auto& parameter : model.named_parameters()) {
        const at::Tensor& matrix = parameter.value();
        if (matrix.dim() < 2 || matrix.numel() == 0) continue;
        const std::int64_t fan_in = matrix.numel() / matrix.size(0);
        const double unit = 1 / std::sqrt(static_cast<double>(fan_in));
        const bool embedding = parameter.key().ends_with("embedding");
        const bool torch_default = initialization == "kaiming_uniform" || initialization == "local";
        double scale = embedding ? 1 : unit;
        if (!torch_default) scale = initialization == "normal" ? 0.02 : std::numbers::sqrt2 * unit;

        const Random stream = Random(seed).stream(parameter.key());
        const at::Tensor drawn = at::empty(matrix.sizes(), at::kFloat);
        auto* values = drawn.mutable_data_ptr<float>();
        at::parallel_for(0, matrix.size(0), 64, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t row = begin; row < end; ++row) {
                Random random = stream.stream(row);
                std::generate_n(values + row * fan_in, fan_in, [&] {
                    return static_cast<float>(scale * (torch_default && !embedding
                                                           ? 2 * random.uniform() - 1
                                                           : random.normal()));
                });
            }
        });
        matrix.detach().copy_(drawn);
    }
}

at::Tensor draw_uniform(at::IntArrayRef shape, double low, double high, Random& random) {
    at::Tensor drawn = at::empty(shape, at::kFloat);
    std::generate_n(drawn.mutable_data_ptr<float>(), drawn.numel(),
                    [&] { return static_cast<float>(std::lerp(low, high, random.uniform())); });
    return drawn;
}

}  // namespace tomnn::nn
