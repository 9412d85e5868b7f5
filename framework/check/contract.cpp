#include "check/contract.hpp"

#include "data/dataset.hpp"
#include "manifest/spec_json.hpp"
#include "system/plugin_call.hpp"

namespace tomnn::host {
namespace {

/// Options that do not fit are the user's mistake, not a broken promise, so they come out here.
void require_fitting_options(const Component& subject) {
    if (subject.plugin->kind == "task") {
        const Dataset data(subject, 0);
    } else if (subject.plugin->kind == "model") {
        call_plugin(subject.plugin->label, "counting its parameters",
                    [&] { subject.plugin->factories->model_cost({subject.settings, 32, 64, 0}); });
    }
}

std::vector<Clause> contract_of(const Component& subject) {
    if (subject.plugin->kind == "task") return task_contract(subject);
    if (subject.plugin->kind == "evaluator") return evaluator_contract(subject);
    return model_contract(subject);
}

}  // namespace

void check_contract(const Component& subject, const Verdict& verdict) {
    require_fitting_options(subject);
    const std::vector<Clause> clauses = contract_of(subject);
    std::vector<Json> items;
    items.reserve(clauses.size());
    for (std::size_t clause = 0; clause < clauses.size(); ++clause)
        items.push_back({{"subject", to_json(subject)}, {"clause", clause}});
    map_in_worker("check", items, [&](std::size_t clause, const Answer& answer) {
        verdict(clauses[clause].promise, answer.failure);
    });
}

int serve_check(const Json& request, const Send& send) {
    return answer_each(request, send, [](const Json& item) {
        const Component subject = component_from_json(item.at("subject"));
        contract_of(subject).at(item.at("clause")).check();
        return true;
    });
}

}  // namespace tomnn::host
