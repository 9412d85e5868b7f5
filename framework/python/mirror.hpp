#pragma once

#include <ATen/ATen.h>
#include <torch/nn/module.h>

#include "nn/precision.hpp"
#include "python/bridge.hpp"
#include "tomnn/nn/model.hpp"

namespace tomnn::python {

/// Registers the very tensors of a Python module under their own names, so that the host trains,
/// saves and loads them as it does any others. `Base` is a torch::nn::Module.
template <class Base>
class Mirror : public Base {
  public:
    template <class... Arguments>
    Mirror(const std::string& reference, const Settings& settings, const Json& supplied,
           const Arguments&... arguments)
        : Base(arguments...), object_(reference, settings, supplied) {}

    void register_tensors() {
        const auto [names, tensors] = object_.call("tensors");
        for (std::size_t at = 0; at < tensors.size(); ++at) {
            const at::Tensor& tensor = tensors[at];
            // LibTorch refuses a dot in a name, so each part before one is an empty module.
            torch::nn::Module* owner = this;
            std::string name = names[at];
            for (auto dot = name.find('.'); dot != name.npos;
                 dot = name.erase(0, dot + 1).find('.')) {
                const std::string part = name.substr(0, dot);
                if (!owner->named_children().contains(part))
                    owner->register_module(part, std::make_shared<torch::nn::Module>());
                owner = owner->named_children()[part].get();
            }
            owner->register_parameter(name, tensor, tensor.requires_grad());
            if (!widest_.defined() || nn::gains_from_bf16(tensor)) widest_ = tensor;
        }
    }

    using Base::to;
    void to(torch::Device device, bool /*non_blocking*/) override {
        object_.call("to", {{"device", device.str()}});
    }

    void train(bool on) override {
        Base::train(on);
        object_.call("train", {{"on", on}});
    }

    /// What the module says of itself, as zoology's do.
    std::optional<std::int64_t> declared_state_size(std::int64_t length) const {
        const Json size = object_.call("state_size", {{"length", length}}).value;
        return size.is_null() ? std::nullopt : std::optional(size.get<std::int64_t>());
    }

    std::map<std::string, at::Tensor> declared_scalars() const {
        const auto [names, values] = object_.call("logged_scalars");
        std::map<std::string, at::Tensor> scalars;
        for (std::size_t at = 0; at < values.size(); ++at) scalars[names[at]] = values[at];
        return scalars;
    }

    /// None for a weight whose role its name and shape must tell.
    std::optional<nn::ParameterRole> declared_role(const std::string& name) const {
        const Json role = object_.call("role", {{"name", name}}).value;
        if (role.is_null()) return std::nullopt;
        return role == "head" ? nn::ParameterRole::head : nn::ParameterRole::embedding;
    }

  protected:
    /// A pass of the module, in the precision of its run. The seed of `random` and of NumPy comes
    /// from LibTorch's generator, so those too follow from the number of the step.
    Tensors run(const char* method, Tensors inputs, const nn::Batch& batch) const {
        const nn::CpuAutocast autocast(widest_, std::is_same_v<Base, nn::Model>);
        const auto seed = at::randint(INT32_MAX, {}, at::kLong).template item<std::int64_t>();
        return object_
            .call(method, {{"seed", seed}, {"checkpoint", batch.checkpoint}, {"step", batch.step}},
                  std::move(inputs))
            .tensors;
    }

    Object object_;

  private:
    at::Tensor widest_;
};

}  // namespace tomnn::python
