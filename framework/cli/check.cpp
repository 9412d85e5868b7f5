#include <fmt/format.h>

#include "cli/command.hpp"
#include "engine/engine.hpp"
#include "manifest/resolve.hpp"

namespace tomnn::cli {
namespace {

int check(const Arguments& arguments) {
    const host::Component subject =
        host::configured(plugin_named(arguments.text("PLUGIN")), arguments.list("set"));
    fmt::print("Checking {}\n", subject.plugin->label);
    int passed = 0;
    int failed = 0;
    host::engine().check_contract(subject,
                                  [&](const std::string& promise, const std::string& breach) {
                                      fmt::print("{}  {}{}\n", breach.empty() ? "ok    " : "FAILED",
                                                 promise, breach.empty() ? "" : ": " + breach);
                                      ++(breach.empty() ? passed : failed);
                                  });
    fmt::print("{} passed, {} failed\n", passed, failed);
    return failed > 0 ? 1 : 0;
}

}  // namespace

Command check_command() {
    return {
        "check",
        "Test that a plugin, given by name, path or FILE.py:CLASS, does what the host relies on",
        {{"PLUGIN", "", "", Count::required},
         {"set", "OPTION=VALUE", "set one of the plugin's options", Count::any}},
        check};
}

}  // namespace tomnn::cli
