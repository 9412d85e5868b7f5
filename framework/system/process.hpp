#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tomnn::host {

/// Thrown once work has been saved after a stop signal.
struct Interrupted {};

inline constexpr std::array stop_signals{SIGHUP, SIGINT, SIGTERM};

/// From now on these only set what stop_signal() returns. Under nohup, SIGHUP stays ignored.
void catch_stop_signals();
int stop_signal();

/// While it lives there is nothing to save, so a stop signal ends the process there and then, with
/// 128 plus its number. No plugin has to notice.
class StopAtOnce {
  public:
    StopAtOnce();
    ~StopAtOnce();
    StopAtOnce(const StopAtOnce&) = delete;
    StopAtOnce& operator=(const StopAtOnce&) = delete;
};

/// A forked copy of this process that sends lines back. It dies with its parent. The parent must
/// not have started threads or CUDA, neither of which survives a fork.
class Child {
  public:
    using Send = std::function<void(const std::string& line)>;
    /// What `body` returns is the exit code. A crash arrives as a line that starts with '!'.
    explicit Child(const std::function<int(const Send&)>& body);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    int descriptor() const { return descriptor_; }
    /// Waits for output and passes on each whole line. False once the child has ended.
    bool receive(const std::function<void(const std::string&)>& on_line);
    void signal(int number) const;
    /// After receive() has returned false: its exit code, or minus the signal that killed it.
    int status() const { return status_; }

  private:
    pid_t id_ = 0;
    int descriptor_ = -1;
    int status_ = 0;
    std::string pending_;
};

struct Isolated {
    bool succeeded;
    std::string text;  ///< what the call returned, or why it failed
};
Isolated isolated(const std::function<std::string()>& call);

/// This process's share of the cores that its affinity mask and control group allow, when it is
/// one of `local_ranks` on the machine.
int cores_per_rank(int local_ranks = 1);
/// The least of the machine's memory, the control group's limit and what `ulimit -v` leaves.
double usable_memory();

}  // namespace tomnn::host
