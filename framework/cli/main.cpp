#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "store/folder.hpp"
#include "system/plugin_call.hpp"
#include "system/python.hpp"
#include "system/version.hpp"
#include "system/worker.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
    std::string text =
        "usage: tomnn COMMAND [ARGUMENTS]\n\nExperiments on how neural networks generalise.\n\n";
    for (const Command& command : commands) {
        text += fmt::format("  {:<11}{}\n", command.name, command.summary);
    }
    return text + fmt::format(
                      "\n'tomnn COMMAND --help' says more, and 'tomnn --version' gives the "
                      "versions.\nTo start: tomnn run {}\n",
                      (host::share_folder() / "experiments" / "quickstart.toml").string());
}

int execute(std::vector<std::string> words) {
    const std::vector commands{
        run_command(),      submit_command(),  status_command(),    plan_command(),
        sample_command(),   plugins_command(), describe_command(),  ask_command(),
        evaluate_command(), score_command(),   compare_command(),   report_command(),
        export_command(),   pack_command(),    reproduce_command(), audit_command(),
        check_command(),    new_command(),     schema_command(),    selftest_command()};
    if (words.empty()) throw InputError("a command is missing\n" + overview(commands));
    const std::string name = words[0];
    if (name == "worker") return work({words.begin() + 1, words.end()});
    host::python_process().words_to_repeat = words;
    if (name == "--help" || name == "-h" || name == "help") {
        fmt::print("{}", overview(commands));
        return 0;
    }
    if (name == "--version") {
        fmt::print(
            "tomnn {} (commit {})\nplugin ABI {}, folder format {}, LibTorch {}, CPU kernels "
            "{}\n",
            host::version(), host::commit(), detail::plugin_abi, host::folder_format,
            host::engine().libtorch_version(), host::engine().kernels_in_use());
        return 0;
    }
    std::vector<std::string> names;
    for (const Command& command : commands) {
        if (command.name == name) return dispatch(command, {words.begin() + 1, words.end()});
        names.push_back(command.name);
    }
    throw InputError(fmt::format("there is no command '{}'; did you mean '{}'? See 'tomnn --help'",
                                 name, nearest(name, names)));
}

}  // namespace
}  // namespace tomnn::cli

/// `python` is null unless the process is Python's, and then `argv[0]` is the program's file.
extern "C" int tomnn_main(int argc, char** argv, tomnn::python::Callback python) {
    if (python != nullptr) {
        tomnn::host::program_file() = argv[0];
        tomnn::host::python_process().is_this = true;
        tomnn::host::engine().attach_python(python);
    }
    tomnn::host::report_crashes(STDERR_FILENO, "error: ");
    std::signal(SIGXFSZ, SIG_IGN);  // so that a file-size limit is an error like a full disk
    int code = 0;
    try {
        code = tomnn::cli::execute({argv + 1, argv + argc});
        if (std::fflush(stdout) != 0) {
            throw std::system_error(errno, std::generic_category(), "cannot write the output");
        }
    } catch (...) {
        code = tomnn::cli::report_current_error();
    }
    tomnn::host::dismiss_idle_workers();
    std::fflush(nullptr);
    std::_Exit(code);  // the work is done, and a plugin's static destructors must not undo its code
}
