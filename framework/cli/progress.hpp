#pragma once

#include <boost/core/noncopyable.hpp>
#include <chrono>
#include <map>
#include <set>

#include "sweep/sweep.hpp"

namespace tomnn::cli {

/// On a terminal, one bar for the whole command, below the lines said so far. In a pipe, a plain
/// line for each run every few seconds.
class ProgressBoard : boost::noncopyable {
  public:
    ~ProgressBoard() { erase(); }

    /// Adds jobs to do. `work_after` is a guess at the Job::work that will be added later.
    void expect(const std::vector<host::Job>& jobs, double work_after);
    host::Listener listener_for(const std::string& run);
    /// Takes the bar off the screen, so that a line can be said. It returns with the next update.
    void remove(const std::string& run);
    /// Such as "3 of 20, about 2m10s left".
    std::string standing() const;

    /// Called with every update.
    std::function<void()> meanwhile = [] {};

  private:
    using Clock = std::chrono::steady_clock;
    struct Share {
        double work = 0, done = 0;  ///< the second is a fraction of the first
        std::int64_t first_step = 0, pause_at = 0;
        Clock::time_point last_line = {};
    };
    void update(const std::string& run, const host::Progress& progress);
    double fraction_done() const;
    void erase();

    std::map<std::string, Share> open_;
    std::set<std::string> warned_;
    std::size_t jobs_ = 0, ended_ = 0;
    double work_ended_ = 0, work_after_ = 0;
    bool drawn_ = false;
    Clock::time_point started_ = Clock::now();
};

}  // namespace tomnn::cli
