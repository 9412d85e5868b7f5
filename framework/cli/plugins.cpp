#include <fmt/format.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "loader/loader.hpp"
#include "manifest/host_options.hpp"
#include "report/table.hpp"

namespace tomnn::cli {
namespace {

std::string default_of(const Option& option) {
    if (option.is_table) return "{}";
    return option.is_required ? "(required)" : to_toml(option.default_value);
}

void print_options(const Options& options, const std::string& format) {
    report::Table table{{"option", "default", "takes", "meaning"}, 4};
    for (const Option& option : options) {
        const std::string allowed = host::allowed_for(option);
        const std::string takes = option.choices.empty() && !allowed.empty()
                                      ? host::type_of(option) + ", " + allowed
                                      : allowed;
        table.rows.push_back({option.name, default_of(option),
                              takes.empty() ? host::type_of(option) : takes, option.help});
        const auto& row = table.rows.back();
        if (format == "text") {
            fmt::print("  {} = {}  ({})\n", row[0], row[1], row[2]);
            if (!option.help.empty()) fmt::print("      {}\n", option.help);
        }
    }
    if (options.empty()) fmt::print("It has no options.\n");
    if (!options.empty() && format != "text") fmt::print("{}", render(table, format));
}

int describe(const Arguments& arguments) {
    const std::string format = arguments.choice("format", {"text", "markdown"});
    const std::string name = arguments.text("NAME");
    for (const auto& [table, options] : host::host_tables()) {
        if (name != (table.empty() ? "manifest" : table)) continue;
        print_options(options, format);
        return 0;
    }
    const host::Plugin& plugin = plugin_named(name);
    if (format == "text") {
        fmt::print("{} ({}): {}\n{}, {}\n\n", plugin.name, plugin.kind, plugin.summary,
                   plugin.file.string(),
                   plugin.recipe.is_null() ? fmt::format("plugin ABI {}", detail::plugin_abi)
                                           : plugin.build);
    }
    print_options(plugin.options, format);
    return 0;
}

int plugins(const Arguments& arguments) {
    if (arguments.has("NAME")) return describe(arguments);
    std::vector<std::string> problems;
    auto found = host::working_plugins(host::plugin_folders(), problems);
    std::ranges::stable_sort(found, std::greater(), &host::Plugin::kind);
    report::Table table{{"plugin", "kind", "summary"}, 3};
    for (const host::Plugin* plugin : found) {
        table.rows.push_back({plugin->name, plugin->kind, plugin->summary});
    }
    fmt::print("{}", render(table, arguments.choice("format", {"text", "markdown"})));
    std::fflush(stdout);
    say("With Python there is also the model 'transformers', and any class as FILE.py:CLASS.");
    for (const std::string& problem : problems) warn(problem);
    return 0;
}

}  // namespace

Command describe_command() {
    return {"describe",
            "List the options of a plugin or a Python class (or of manifest, vocabulary, train, "
            "evaluation)",
            {{"NAME", "", "", Count::required}, {"format", "FORMAT", "text or markdown"}},
            describe};
}

Command plugins_command() {
    return {"plugins",
            "List the plugins, or describe one",
            {{"NAME", "", ""}, {"format", "FORMAT", "text or markdown"}},
            plugins};
}

}  // namespace tomnn::cli
