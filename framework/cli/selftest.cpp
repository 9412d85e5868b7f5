#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "cli/command.hpp"
#include "sweep/devices.hpp"
#include "system/files.hpp"
#include "system/gpus.hpp"
#include "system/python.hpp"
#include "system/worker.hpp"

namespace tomnn::cli {
namespace {

int selftest(const Arguments& arguments) {
    std::string device = arguments.choice("device", {"auto", "cpu", "cuda"});
    if (device != "cpu" && !host::gpus().empty() && !host::gpu_obstacle().empty()) {
        throw std::runtime_error(
            fmt::format("this machine's {} is not used: {}. To test the CPU, add --device cpu",
                        host::gpus()[0].name, host::gpu_obstacle()));
    }
    if (device == "auto") device = host::gpus().empty() ? "cpu" : "cuda";
    std::vector<std::string> words = host::python_command("bench/selftest.py");
    words.insert(words.end(),
                 {host::share_folder().parent_path().parent_path(),
                  "--out=" + arguments.text("out", "selftest.json"), "--device=" + device});
    if (arguments.has("only")) {
        words.push_back("--only=" +
                        arguments.choice("only", {"agreement", "accumulation", "resume", "speed"}));
    }
    if (arguments.has("small")) words.emplace_back("--small");
    execvp(words[0].c_str(), host::pointers_to(words).data());
    throw InputError(fmt::format("cannot start {}: {}. TOMNN_PYTHON can name a Python", words[0],
                                 std::strerror(errno)));
}

}  // namespace

Command selftest_command() {
    return {"selftest",
            "Check results, resuming, memory and speed on this machine's GPU",
            {{"out", "FILE", "for the figures (default: selftest.json)"},
             {"device", "NAME", "auto, cpu or cuda; auto takes a GPU if there is one"},
             {"only", "CHECK", "agreement, accumulation, resume or speed"},
             {"small", "", "tiny models and an uncompiled peer: a check of the command itself"}},
            selftest};
}

}  // namespace tomnn::cli
