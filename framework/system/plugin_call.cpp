#include "system/plugin_call.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "system/signals.hpp"
#include "tomnn/error.hpp"

namespace tomnn::host {
namespace {

thread_local const PluginCall* on_this_thread = nullptr;
// A model's kernels run on threads that never saw the call into the model.
std::atomic<const PluginCall*> on_main_thread = nullptr;
const std::thread::id main_thread = std::this_thread::get_id();

int crash_descriptor = STDERR_FILENO;
const char* crash_prefix = "";

void set_current(const PluginCall* plugin_call) {
    on_this_thread = plugin_call;
    if (std::this_thread::get_id() == main_thread) on_main_thread = plugin_call;
}

const char* describe(int signal) {
    if (signal == SIGSEGV) return "segmentation fault";
    if (signal == SIGABRT) return "abort";
    if (signal == SIGFPE) return "arithmetic fault";
    return signal == SIGILL ? "illegal instruction" : "bus error";
}

const PluginCall* current_call() {
    return on_this_thread != nullptr ? on_this_thread : on_main_thread.load();
}

[[noreturn]] void report_crash(const char* cause) {
    const PluginCall* plugin_call = current_call();
    for (const char* piece :
         {crash_prefix, plugin_call != nullptr ? plugin_call->plugin.c_str() : "tomnn",
          " crashed (", cause, ") while ", plugin_call != nullptr ? plugin_call->doing : "running",
          "\n"}) {
        if (write(crash_descriptor, piece, std::strlen(piece)) < 0) break;
    }
    _exit(plugin_call != nullptr ? plugin_call->exit_code : 1);
}

}  // namespace

PluginCall::PluginCall(const std::string& plugin, const char* doing, int exit_code)
    : plugin(plugin), doing(doing), exit_code(exit_code), outer_(on_this_thread) {
    set_current(this);
}

PluginCall::~PluginCall() { set_current(outer_); }

void PluginCall::rethrow() const {
    try {
        throw;
    } catch (const InputError&) {
        throw;
    } catch (const PluginError&) {
        throw;
    } catch (const Interrupted&) {
        throw;
    } catch (...) {
        const std::string message =
            fmt::format("{} failed while {}: {}", plugin, doing, current_message());
        if (exit_code == 2) throw InputError(message);
        throw PluginError(message);
    }
}

void report_crashes(int descriptor, const char* prefix) {
    crash_descriptor = descriptor;
    crash_prefix = prefix;
    static std::array<char, 1 << 16> spare_stack;  // for when the fault is a stack overflow
    const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_handler = [](int signal) { report_crash(describe(signal)); };
    action.sa_flags = SA_ONSTACK;
    std::atexit([] {
        if (current_call() != nullptr) report_crash("it called exit");
    });
    for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS}) {
        sigaction(signal, &action, nullptr);
    }
}

std::string current_message() {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return "out of memory";
    } catch (const std::exception& error) {
        const std::string message = error.what();
        return message.substr(0, message.find("\nException raised from"));
    } catch (...) {
        return "it threw something that is not a std::exception";
    }
}

}  // namespace tomnn::host
