#pragma once

#include <array>
#include <boost/core/noncopyable.hpp>
#include <csignal>

namespace tomnn::host {

/// Thrown once work has been saved after a stop signal.
struct Interrupted {};
/// The same at a step at which training was told to stop.
struct Paused {};

inline constexpr std::array stop_signals{SIGHUP, SIGINT, SIGTERM};

/// From now on these only set what stop_signal() returns. Under nohup, SIGHUP stays ignored.
void catch_stop_signals();
int stop_signal();

/// While it lives there is nothing to save, so a stop signal ends the process there and then, with
/// 128 plus its number. No plugin has to notice.
class StopAtOnce : boost::noncopyable {
  public:
    StopAtOnce();
    ~StopAtOnce();
};

/// For a worker, whose parent tells the user: StopAtOnce prints nothing.
void stop_silently();

}  // namespace tomnn::host
