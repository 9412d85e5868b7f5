#pragma once

// Results go to stdout; everything here goes to stderr.

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "system/listener.hpp"

namespace tomnn::cli {

void say(const std::string& line);
void warn(const std::string& message);
void print_error(const std::string& message);
/// Prints the exception in flight, and returns the exit code for it.
int report_current_error();

/// "1h05m", "2m30s" or "9s".
std::string duration(double seconds);

host::Listener warnings_only();

/// From now on a reader who goes away, such as `head`, does not end the process.
void outlive_readers();
/// To stdout, for a command whose real results are files: a reader who has gone is no error.
void print_summary(const std::string& text);

/// On a terminal, a bar for each active run below the lines said so far. In a pipe, a plain line
/// for each run every few seconds.
class ProgressBoard {
  public:
    ProgressBoard() = default;
    ~ProgressBoard() { erase(); }
    ProgressBoard(const ProgressBoard&) = delete;
    ProgressBoard& operator=(const ProgressBoard&) = delete;

    host::Listener listener_for(const std::string& run);
    void remove(const std::string& run);
    /// Takes the bars off the screen, so that a line can be said. They return with the next update.
    void erase();

  private:
    struct Bar {
        host::Progress progress;
        std::chrono::steady_clock::time_point last_line;
    };
    void update(const std::string& run, const host::Progress& progress);

    std::map<std::string, Bar> bars_;
    std::set<std::string> warned_;
    std::size_t lines_drawn_ = 0;
};

}  // namespace tomnn::cli
