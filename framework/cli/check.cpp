#include <fmt/format.h>

#include "check/contract.hpp"
#include "cli/command.hpp"
#include "data/data.hpp"
#include "manifest/resolve.hpp"
#include "system/blame.hpp"
#include "system/process.hpp"

namespace tomnn::cli {
namespace {

std::vector<host::Clause> contract_of(const host::Component& subject) {
    // Options that do not fit are the user's mistake, not a broken promise, so they come out here.
    if (subject.plugin->kind == "task") {
        const host::Data data(subject, 0);
        return host::task_contract(subject);
    }
    if (subject.plugin->kind == "evaluator") return host::evaluator_contract(subject);
    host::blaming(subject.plugin->label, "counting its parameters",
                  [&] { subject.plugin->factories->model_cost({subject.settings, 32, 64, 0}); });
    return host::model_contract(subject);
}

int check(const Arguments& arguments) {
    const host::Plugin* plugin =
        &host::find_plugin(arguments.text("PLUGIN"), "", host::plugin_folders());
    const host::Component subject{plugin, host::plugin_settings(*plugin, arguments.list("set"))};
    fmt::print("Checking {}\n", plugin->label);
    int passed = 0;
    int failed = 0;
    for (const host::Clause& clause : contract_of(subject)) {
        const host::Isolated result = host::isolated([&] {
            clause.check();
            return std::string();
        });
        fmt::print("{}  {}{}\n", result.succeeded ? "ok    " : "FAILED", clause.promise,
                   result.succeeded ? "" : ": " + result.text);
        ++(result.succeeded ? passed : failed);
    }
    fmt::print("{} passed, {} failed\n", passed, failed);
    return failed > 0 ? 1 : 0;
}

}  // namespace

Command check_command() {
    return {"check",
            "Run the contract suite on a plugin, given by name or path",
            {{"PLUGIN", "", "", Count::required},
             {"set", "OPTION=VALUE", "set one of the plugin's options", Count::any}},
            check};
}

}  // namespace tomnn::cli
