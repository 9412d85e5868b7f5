#include "system/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <tuple>
#include <utility>

#include "system/blame.hpp"

namespace tomnn::host {
namespace {

volatile std::sig_atomic_t received_signal = 0;
volatile std::sig_atomic_t stopping_at_once = 0;
bool is_child = false;  // whose parent tells the user

void on_stop_signal(int signal) {
    received_signal = signal;
    if (stopping_at_once == 0) return;
    constexpr std::string_view message = "Interrupted.\n";
    if (!is_child) std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(128 + signal);
}

/// The first numbers in a control file of this process's group and of each group above it.
template <class Use>
void each_group_limit(const std::string& file, const Use& use) {
    std::ifstream groups("/proc/self/cgroup");
    std::string path;
    for (std::string line; std::getline(groups, line);) {
        if (line.starts_with("0::")) path = line.substr(3);
    }
    for (path += '/'; !path.empty();) {
        path.erase(path.rfind('/'));
        std::ifstream limit(std::string("/sys/fs/cgroup").append(path).append("/").append(file));
        double first = 0;
        double second = 1;
        if (!(limit >> first)) continue;  // absent, or "max"
        limit >> second;
        use(first, second);
    }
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

Child::Child(const std::function<int(const Send&)>& body) {
    std::array<int, 2> ends{};
    const pid_t parent = getpid();
    std::fflush(nullptr);
    id_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
    if (id_ > 0) {
        close(ends[1]);
        descriptor_ = ends[0];
        return;
    }
    is_child = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    close(ends[0]);
    report_crashes(ends[1], "!");
    const Send send = [&](const std::string& line) { dprintf(ends[1], "%s\n", line.c_str()); };
    int code = 1;
    try {
        code = body(send);
    } catch (...) {
        std::string message = current_message();
        std::ranges::replace(message, '\n', ' ');
        send("!" + message);
    }
    std::fflush(nullptr);
    _exit(code);
}

Child::~Child() {
    close(descriptor_);
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

bool Child::receive(const std::function<void(const std::string&)>& on_line) {
    std::array<char, 4096> block{};
    const ssize_t size = read(descriptor_, block.data(), block.size());
    if (size < 0 && errno == EINTR) return true;
    if (size <= 0) {
        int status = 0;
        waitpid(std::exchange(id_, 0), &status, 0);
        status_ = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
        return false;
    }
    pending_.append(block.data(), size);
    for (std::size_t end = pending_.find('\n'); end != std::string::npos;
         end = pending_.find('\n')) {
        on_line(pending_.substr(0, end));
        pending_.erase(0, end + 1);
    }
    return true;
}

void Child::signal(int number) const {
    if (id_ != 0) kill(id_, number);
}

Isolated isolated(const std::function<std::string()>& call) {
    Child child([&](const Child::Send& send) {
        send("=" + call());
        return 0;
    });
    Isolated result{false, "it ended the process"};
    while (child.receive([&](const std::string& line) {
        result = {line.starts_with('='), line.substr(line.empty() ? 0 : 1)};
    })) {
    }
    return result;
}

int cores_per_rank(int local_ranks) {
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    // A launcher may already have narrowed the mask to this rank's share.
    auto shared = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
    each_group_limit("cpu.max", [&](double quota, double period) {
        shared = std::min(shared, static_cast<int>(std::ceil(quota / period)));
    });
    return std::max(std::min(cores, shared / local_ranks), 1);
}

double usable_memory() {
    const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
    double bytes = page * static_cast<double>(sysconf(_SC_PHYS_PAGES));
    each_group_limit("memory.max",
                     [&](double limit, double /*unused*/) { bytes = std::min(bytes, limit); });
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        double mapped_pages = 0;
        std::ifstream("/proc/self/statm") >> mapped_pages;
        bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) - page * mapped_pages);
    }
    return bytes;
}

}  // namespace tomnn::host
