// The defaults of nn::Model that take more than a line.

#include "tomnn/nn/model.hpp"

#include <ATen/ATen.h>
#include <torch/nn/modules/embedding.h>

#include "nn/stack/state_counter.hpp"

namespace tomnn::nn {

ParameterRole Model::role(const std::string& name) const {
    // The weight of a short convolution is a row of taps for each channel.
    if (named_parameters()[name].dim() != 2 || name.ends_with("convolution"))
        return ParameterRole::vector;
    const std::string owner = name.substr(0, name.rfind('.'));
    const auto modules = named_modules("", /*include_self=*/false);
    if (name.find("embed") != std::string::npos ||
        (modules.contains(owner) && modules[owner]->as<torch::nn::Embedding>() != nullptr))
        return ParameterRole::embedding;
    return owner.ends_with("head") ? ParameterRole::head : ParameterRole::matrix;
}

std::optional<std::int64_t> Model::state_size(std::int64_t length) {
    if (inner_stack() == nullptr) return std::nullopt;
    const StateCount count = count_state(*this, length);
    return count.unknown_operations == 0 ? std::optional(count.numbers) : std::nullopt;
}

}  // namespace tomnn::nn
