#include "run/budget.hpp"

namespace tomnn::host {
namespace {

std::int64_t layers_of(const LoadedModel& model, const Settings& settings) {
    if (model.stack() != nullptr) return model.stack()->depth();
    if (model.text() != nullptr) return 0;  // a pretrained model has its own
    for (const char* name : {"layers", "num_layers", "n_layers", "depth"}) {
        const auto given = settings.entries().find(name);
        if (given == settings.entries().end()) continue;
        if (const auto* count = std::get_if<std::int64_t>(&given->second.value)) return *count;
    }
    return 0;
}

}  // namespace

Budget budget_of(const LoadedModel& model, const RunInputs& inputs, std::int64_t steps) {
    const Plan& plan = inputs.plan;
    Budget budget = inputs.start ? stored_budget(inputs.start->saved()) : Budget();
    budget.sized = inputs.vocab->size.options;
    budget.layers = layers_of(model, ModelRequest(inputs.spec, inputs.vocab->size).settings);
    budget.questions += steps * inputs.spec.train.batch_size;
    if (steps > 0)
        budget.flops += plan.flops / static_cast<double>(plan.steps) * static_cast<double>(steps);
    budget.state_length = plan.longest_input;
    budget.state = call_plugin(model.label(), "counting its state", [&] {
        return model.model().state_size(plan.longest_input).value_or(0);
    });
    return budget;
}

Budget stored_budget(const CheckpointRef& saved) {
    Budget budget = Results::read(saved.run.results()).value_or(Results()).budget;
    if (!saved.step) return budget;
    budget.flops = 0;
    budget.questions = 0;
    return budget;
}

}  // namespace tomnn::host
