#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "manifest/resolve.hpp"
#include "report/summary.hpp"
#include "store/folder.hpp"
#include "sweep/devices.hpp"
#include "sweep/memory.hpp"
#include "sweep/preflight.hpp"
#include "sweep/tuner.hpp"

namespace tomnn::cli {
namespace {

using host::Json;

Json plan_json(const std::string& name, const host::RunSpec& spec, const host::Plan& plan,
               const host::Gpu* gpu) {
    const double training = memory_needed(spec, plan, gpu), scoring = scoring_memory(plan, gpu);
    Json splits = Json::object();
    for (const Split& split : plan.splits) splits[split.name] = split.questions();
    return {{"name", name},
            {"parameters", plan.parameters},
            {"sized", plan.size.options},
            {"splits", splits},
            {"facts", host::json_of(plan.facts)},
            {"vocabulary", plan.size.vocabulary},
            {"steps", plan.steps},
            {"tokens", plan.tokens},
            {"flops", plan.flops},
            {"memory_bytes", std::max(training, scoring)},
            {"training_bytes", training},
            {"scoring_bytes", scoring}};
}

void print_table(const Json& runs, std::size_t trials) {
    report::Table table{{"run", "parameters", "steps", "tokens", "FLOPs", "memory"}};
    double flops = 0;
    std::string last_data;
    for (const Json& run : runs) {
        const double mib = run["memory_bytes"].get<double>() / (1 << 20);
        table.rows.push_back(
            {run["name"],
             fmt::format("{} ({})", run["parameters"].dump(),
                         report::with_suffix(run["parameters"])),
             run["steps"].dump(), report::with_suffix(run["tokens"]),
             report::with_suffix(run["flops"]),
             mib < 1024 ? fmt::format("{:.0f} MiB", mib) : fmt::format("{:.1f} GiB", mib / 1024)});
        flops += run["flops"].get<double>();
        std::string data;
        for (const char* part : {"splits", "facts"}) {
            std::vector<std::string> items;
            for (const auto& [name, value] : run[part].items()) {
                items.push_back(fmt::format("{} {}", name, host::dump(value)));
            }
            if (!items.empty()) {
                data +=
                    fmt::format("  {}: {}\n", part == std::string("splits") ? "questions" : part,
                                report::printable(fmt::to_string(fmt::join(items, ", "))));
            }
        }
        if (std::exchange(last_data, data) != data) {
            fmt::print("{}{}\n{}", runs.size() > 1 ? "From " : "", run["name"].get<std::string>(),
                       data);
        }
    }
    table.note = fmt::format(
        "{} run{}, {}FLOPs of training. Memory is that of weights, optimiser and activations, in "
        "training or in scoring.",
        runs.size(), runs.size() > 1 ? "s" : "", report::with_suffix(flops));
    if (trials > 0)
        table.note += fmt::format(
            "\n[tune] comes first, with {} trials and any that it adds. The runs above stand at "
            "its first values.",
            trials);
    fmt::print("\n{}", render(table, "text"));
}

int plan(const Arguments& arguments) {
    const host::Manifest manifest = manifest_of(arguments);
    const host::Sweep sweep = host::resolve(manifest);
    std::size_t trials = 0;
    if (!sweep.tuned.empty()) {
        const host::Sweep grid = host::first_trials(manifest, sweep);
        preflight(grid.runs, host::Depth::settings);  // every value must fit
        trials = grid.chains.size();
    }
    Json runs = Json::array();
    ProgressBoard board;  // which says each warning once
    const std::vector<host::Preflight> preflights =
        preflight(sweep.runs, host::Depth::data_warnings);
    for (std::size_t run = 0; run < preflights.size(); ++run) {
        const host::RunSpec& spec = sweep.runs[run];
        const std::string name = host::run_name(describe(spec), sweep.keys);
        const std::optional<host::Plan>& made = preflights[run].plan;
        if (!made) {
            print_error(fmt::format("{}: {}", name, preflights[run].failure));
            continue;
        }
        std::vector<std::string> warnings;
        const auto gpus = wants_gpu(spec, *made) && host::gpu_obstacle().empty()
                              ? host::gpus()
                              : std::span<const host::Gpu>();
        if (const auto problem = host::memory_problem(spec, *made, gpus, 1, 1))
            warnings.push_back(*problem);
        for (const auto& [key, warning] : spec.left_out) warnings.push_back(warning);
        std::ranges::copy(made->remarks, std::back_inserter(warnings));
        std::ranges::copy(preflights[run].warnings, std::back_inserter(warnings));
        runs.push_back(plan_json(name, spec, *made, gpus.empty() ? nullptr : gpus.data()));
        runs.back()["warnings"] = warnings;
        for (const std::string& warning : warnings) board.listener_for(name).warn(warning);
    }
    if (arguments.has("json")) {
        fmt::print("{}\n", host::dump({{"runs", runs}, {"trials", trials}}, 2));
    } else if (!runs.empty()) {
        print_table(runs, trials);
    }
    return runs.size() == preflights.size() ? 0 : 1;
}

}  // namespace

Command plan_command() {
    return {"plan",
            "Check a manifest and show what each run would take",
            {manifest_operand, set_flag, {"json", "", "print JSON"}},
            plan};
}

}  // namespace tomnn::cli
