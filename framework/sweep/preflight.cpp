#include "sweep/preflight.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tuple>

#include "manifest/spec_json.hpp"
#include "system/plugin_call.hpp"

namespace tomnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split, name, role, examples, questions_per_example, cluster_tag,
                                   uneven)

namespace host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelSize, vocabulary, positions, arithmetic_version, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, splits, size, side_checksums, parameters, steps, tokens,
                                   flops, weight_bytes, activation_bytes, logit_bytes,
                                   plain_scratch_bytes, scoring_bytes, plain_scoring_scratch_bytes,
                                   remarks, longest_input)

Json message_of(const Preflight& result) {
    const Plan plan = result.plan.value_or(Plan());
    return {{"plan", plan}, {"facts", json_of(plan.facts)}, {"warnings", result.warnings}};
}

namespace {

Preflight preflight_from(const Json& message) {
    Plan plan = message.at("plan");
    for (const auto& [name, value] : message.at("facts").items()) {
        plan.facts.insert(plan.facts.end(),
                          {name, value.is_string() ? Scalar(value.get<std::string>())
                                                   : Scalar(value.get<std::int64_t>())});
    }
    return {std::move(plan), message.at("warnings")};
}

}  // namespace

std::string data_key(const RunSpec& spec) {
    return fmt::format("{}{}{}{}{}", signature_of(spec.task), spec.vocabulary.phrases,
                       spec.vocabulary.digits, spec.vocabulary.answers, spec.train.start_from);
}

bool same_splits(const std::vector<Split>& left, const std::vector<Split>& right) {
    return Json(left) == Json(right);
}

std::vector<Preflight> preflight(const std::vector<RunSpec>& runs, Depth depth) {
    std::map<Description, std::size_t> firsts;
    std::map<std::string, std::size_t> tasks;  // numbered as they come
    std::vector<std::size_t> stand_ins;
    std::vector<std::tuple<std::size_t, std::uint64_t, std::size_t>> order;  // task, seed, run
    for (std::size_t run = 0; run < runs.size(); ++run) {
        Description setting = describe(runs[run]);
        if (depth == Depth::settings) setting.erase("seed");
        stand_ins.push_back(firsts.emplace(std::move(setting), run).first->second);
        if (stand_ins[run] != run) continue;
        order.emplace_back(tasks.emplace(data_key(runs[run]), tasks.size()).first->second,
                           runs[run].seed(), run);
    }
    std::ranges::sort(order);
    std::vector<Json> items;
    items.reserve(order.size());
    for (const auto& [task, seed, run] : order)
        items.push_back({{"spec", to_json(runs[run])}, {"depth", depth}});

    std::vector<Preflight> preflights(runs.size());
    map_in_worker("preflight", items, [&](std::size_t item, const Answer& answer) {
        if (answer.bad_input) throw InputError(answer.failure);
        if (runs.size() == 1 && !answer.failure.empty()) throw PluginError(answer.failure);
        preflights[std::get<2>(order[item])] = answer.failure.empty()
                                                   ? preflight_from(answer.value)
                                                   : Preflight{.failure = answer.failure};
    });
    for (std::size_t run = 0; run < runs.size(); ++run) {
        if (stand_ins[run] != run) preflights[run].plan = preflights[stand_ins[run]].plan;
    }
    return preflights;
}

}  // namespace host
}  // namespace tomnn
