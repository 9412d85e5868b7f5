#include "system/blame.hpp"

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

thread_local const Suspect* on_this_thread = nullptr;
// A model's kernels run on threads that never saw the call into the model.
std::atomic<const Suspect*> on_main_thread = nullptr;
const std::thread::id main_thread = std::this_thread::get_id();

int crash_descriptor = STDERR_FILENO;
const char* crash_prefix = "";

void become(const Suspect* suspect) {
    on_this_thread = suspect;
    if (std::this_thread::get_id() == main_thread) on_main_thread = suspect;
}

const char* describe(int signal) {
    if (signal == SIGSEGV) return "segmentation fault";
    if (signal == SIGABRT) return "abort";
    if (signal == SIGFPE) return "arithmetic fault";
    return signal == SIGILL ? "illegal instruction" : "bus error";
}

const Suspect* prime_suspect() {
    return on_this_thread != nullptr ? on_this_thread : on_main_thread.load();
}

[[noreturn]] void accuse(const char* cause) {
    const Suspect* suspect = prime_suspect();
    for (const char* piece :
         {crash_prefix, suspect != nullptr ? suspect->plugin.c_str() : "tomnn", " crashed (", cause,
          ") while ", suspect != nullptr ? suspect->doing : "running", "\n"}) {
        if (write(crash_descriptor, piece, std::strlen(piece)) < 0) break;
    }
    _exit(suspect != nullptr ? suspect->exit_code : 1);
}

}  // namespace

Suspect::Suspect(const std::string& plugin, const char* doing, int exit_code)
    : plugin(plugin), doing(doing), exit_code(exit_code), outer_(on_this_thread) {
    become(this);
}

Suspect::~Suspect() { become(outer_); }

void Suspect::rethrow() const {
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
    action.sa_handler = [](int signal) { accuse(describe(signal)); };
    action.sa_flags = SA_ONSTACK;
    std::atexit([] {
        if (prime_suspect() != nullptr) accuse("it called exit");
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
