#include "cli/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <charconv>
#include <sstream>

#include "cli/terminal.hpp"
#include "loader/python_parts.hpp"
#include "manifest/resolve.hpp"
#include "store/migrate.hpp"
#include "store/relocation.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

namespace po = boost::program_options;

bool is_operand(const Parameter& parameter) { return std::isupper(parameter.name[0]) != 0; }
bool repeats(const Parameter& parameter) {
    return parameter.count == Count::any || parameter.count == Count::some;
}
bool needed(const Parameter& parameter) {
    return parameter.count == Count::required || parameter.count == Count::some;
}
std::string spelled(const Parameter& parameter) {
    return is_operand(parameter) ? parameter.name : "--" + parameter.name;
}

std::string usage_of(const Command& command) {
    std::string usage = "usage: tomnn " + command.name;
    for (const Parameter& parameter : command.parameters) {
        const std::string core =
            spelled(parameter) + (parameter.value.empty() ? "" : " " + parameter.value);
        usage += fmt::format(" {}{}", needed(parameter) ? core : "[" + core + "]",
                             repeats(parameter) ? "..." : "");
    }
    return usage;
}

}  // namespace

std::int64_t Arguments::integer(const std::string& name, std::int64_t otherwise, std::int64_t low,
                                std::int64_t high) const {
    if (!has(name)) return otherwise;
    const std::string given = text(name);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), value);
    if (error == std::errc() && end == given.data() + given.size() && value >= low &&
        value <= high) {
        return value;
    }
    throw InputError(
        fmt::format("--{} {}: it needs a whole number from {} to {}", name, given, low, high));
}

std::string Arguments::choice(const std::string& name,
                              const std::vector<std::string>& allowed) const {
    std::string given = text(name, allowed[0]);
    if (std::ranges::count(allowed, given) > 0) return given;
    throw InputError(
        fmt::format("--{} {}: it is one of {}", name, given, fmt::join(allowed, ", ")));
}

host::Manifest manifest_of(const Arguments& arguments) {
    namespace fs = std::filesystem;
    fs::path file = arguments.text("MANIFEST");
    const fs::path built_in = host::share_folder() / "experiments" / file;
    std::error_code error;
    if (!fs::exists(fs::symlink_status(file, error)) && fs::is_regular_file(built_in, error)) {
        if (!host::python_process().is_this)  // or it was said before the restart
            say(fmt::format("There is no {} here, so this is {}", file.string(),
                            built_in.string()));
        file = built_in;
    }
    return host::open_manifest(file, arguments.list("set"));
}

// Overrides go into the default name, so that a variation does not collide with the original.
std::filesystem::path output_path(const Arguments& arguments, const host::RunSpec& spec) {
    if (arguments.has("out")) return arguments.text("out");
    const std::string changes = host::overrides_name(arguments.list("set"));
    return std::filesystem::path("results") /
           (host::file_name_for(spec.top.name) + (changes.empty() ? "" : "_" + changes));
}

const host::Plugin& plugin_named(const std::string& reference) {
    return host::find_plugin(
        host::is_python_reference(reference) ? host::anchored(reference, ".") : reference, "",
        host::plugin_folders());
}

host::RunSpec task_of(const Arguments& arguments) {
    host::RunSpec spec = host::resolve_first_task(manifest_of(arguments));
    const auto run = host::run_of_manifest(arguments.text("MANIFEST"));
    if (run) spec.behaviour = host::behaviour_of(run->read_identity().data_version);
    return spec;
}

int jobs_of(const Arguments& arguments) {
    return static_cast<int>(arguments.integer("jobs", 1, 1, 4096));
}

int threads_of(const Arguments& arguments, int otherwise) {
    return static_cast<int>(arguments.integer("threads", otherwise, 1, 1024));
}

host::CheckpointRef checkpoint_ref(const std::filesystem::path& run, const Arguments& arguments) {
    return host::CheckpointRef(run, arguments.has("step")
                                        ? std::optional(arguments.integer("step", 0, 0, 1000000000))
                                        : std::nullopt);
}

int dispatch(const Command& command, const std::vector<std::string>& words) {
    po::options_description flags(100);
    po::options_description operands;
    po::positional_options_description order;
    std::vector<std::string> flag_names;
    for (const Parameter& parameter : command.parameters) {
        const char* name = parameter.name.c_str();
        if (is_operand(parameter)) {
            operands.add_options()(name, po::value<std::string>());
            order.add(name, repeats(parameter) ? -1 : 1);
        } else if (parameter.value.empty()) {
            flags.add_options()(name, parameter.help.c_str());
        } else {
            flags.add_options()(name, po::value<std::string>()->value_name(parameter.value),
                                parameter.help.c_str());
        }
        if (!is_operand(parameter)) flag_names.push_back(spelled(parameter));
    }
    flags.add_options()("help,h", "show this");
    const auto misuse = [&](const std::string& problem) {
        return InputError(fmt::format("{}\n{}", problem, usage_of(command)));
    };

    std::map<std::string, std::vector<std::string>> values;
    try {
        // No guessing from prefixes: a script's --se would break when a flag --seed was added.
        const int style =
            po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        for (const auto& given : po::command_line_parser(words)
                                     .options(operands.add(flags))
                                     .positional(order)
                                     .style(style)
                                     .run()
                                     .options) {
            values[given.string_key].push_back(given.value.empty() ? "" : given.value[0]);
        }
    } catch (const po::unknown_option& error) {
        throw misuse(fmt::format(
            "{}{}", error.what(),
            flag_names.empty()
                ? ""
                : "; did you mean " + nearest(error.get_option_name(), flag_names) + "?"));
    } catch (const po::error& error) {
        throw misuse(error.what());
    }
    if (values.contains("help")) {
        std::ostringstream described;
        described << flags;
        fmt::print("{}\n\n{}\n\n{}", usage_of(command), command.summary, described.str());
        return 0;
    }
    for (const Parameter& parameter : command.parameters) {
        const std::size_t given =
            values.contains(parameter.name) ? values[parameter.name].size() : 0;
        if (given == 0 && needed(parameter)) throw misuse(spelled(parameter) + " is missing");
        if (given > 1 && !repeats(parameter)) throw misuse(spelled(parameter) + " is given twice");
        if (given > 0 && (is_operand(parameter) || parameter.value == "DIR") &&
            values[parameter.name][0].empty()) {
            throw misuse(spelled(parameter) + " is empty");
        }
    }
    return command.execute(Arguments(std::move(values)));
}

}  // namespace tomnn::cli
