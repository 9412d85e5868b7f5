#pragma once

// Results go to stdout; everything here goes to stderr.

#include <boost/core/noncopyable.hpp>
#include <chrono>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "system/listener.hpp"

namespace tomnn::cli {

void say(const std::string& line);
void warn(const std::string& message);
void print_error(const std::string& message);
/// Prints the exception in flight after `prefix`, and returns the exit code for it.
int report_current_error(const std::string& prefix = "");

/// "1h05m", "2m30s" or "9s".
std::string duration(double seconds);

/// From now on a reader who goes away, such as `head`, does not end the process.
void outlive_readers();
/// Writes the report of `out`, and prints the table of the runs in `shown`, or else of all. The
/// real results are files, so a reader who has gone is no error.
void report_on(const std::filesystem::path& out,
               const std::vector<std::filesystem::path>& shown = {});

/// On a terminal, a bar for each active run below the lines said so far. In a pipe, a plain line
/// for each run every few seconds.
class ProgressBoard : boost::noncopyable {
  public:
    ~ProgressBoard() { erase(); }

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
