#include "nn/fused.hpp"

#include <torch/csrc/autograd/custom_function.h>

namespace tomnn::nn {
namespace {

struct Closure : torch::CustomClassHolder {
    explicit Closure(Backward function) : backward(std::move(function)) {}
    Backward backward;
};

struct Step {
    Tensor output;
    Backward backward;
    std::size_t inputs_needed;
};

/// One autograd node for every kernel: the output is already there when it is recorded.
struct Recorded : torch::autograd::Function<Recorded> {
    static Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                          Step* step) {
        context->save_for_backward(inputs.slice(0, step->inputs_needed).vec());
        context->saved_data["backward"] =
            c10::IValue::make_capsule(c10::make_intrusive<Closure>(std::move(step->backward)));
        return step->output;
    }

    static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& gradients) {
        const auto closure = c10::static_intrusive_pointer_cast<Closure>(
            context->saved_data["backward"].toCapsule());
        Tensors result =
            closure->backward(gradients[0].contiguous(), context->get_saved_variables());
        result.emplace_back();  // for `step`
        return result;
    }
};

}  // namespace

Tensor record(Tensor output, const Tensors& inputs, std::size_t inputs_needed, Backward backward) {
    if (!at::GradMode::is_enabled()) return output;
    Step step{std::move(output), std::move(backward), inputs_needed};
    return Recorded::apply(at::TensorList(inputs), &step);
}

}  // namespace tomnn::nn
