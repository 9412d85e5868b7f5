#include "system/signals.hpp"

#include <unistd.h>

#include <string_view>
#include <tuple>

namespace tomnn::host {
namespace {

volatile std::sig_atomic_t received_signal = 0;
volatile std::sig_atomic_t stopping_at_once = 0;
bool silent = false;

void on_stop_signal(int signal) {
    received_signal = signal;
    if (stopping_at_once == 0) return;
    constexpr std::string_view message = "Interrupted.\n";
    if (!silent) std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(128 + signal);
}

}  // namespace

void catch_stop_signals() {
    struct sigaction action{};
    action.sa_handler = on_stop_signal;
    action.sa_flags = SA_RESTART;
    for (const int signal : stop_signals) {
        struct sigaction before{};
        sigaction(signal, nullptr, &before);
        if (signal != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
    }
}

int stop_signal() { return received_signal; }

StopAtOnce::StopAtOnce() {
    stopping_at_once = 1;
    if (received_signal != 0) on_stop_signal(received_signal);
}

StopAtOnce::~StopAtOnce() { stopping_at_once = 0; }

void stop_silently() { silent = true; }

}  // namespace tomnn::host
