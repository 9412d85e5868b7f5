#pragma once

// Results go to stdout; everything here goes to stderr.

#include <filesystem>
#include <string>

#include "report/report.hpp"

namespace tomnn::cli {

bool interactive();
/// As it is. A closed or full stderr does not end a run.
void put(const std::string& text);
void say(const std::string& line);
void warn(const std::string& message);
void print_error(const std::string& message);
/// Prints the exception in flight after `prefix`, and returns the exit code for it.
int report_current_error(const std::string& prefix = "");

/// From now on a reader who goes away, such as `head`, does not end the process.
void outlive_readers();
/// What a report at the end of a command has. TOMNN_NO_SVG leaves out the files of its figures.
report::Extent extent_for(bool pdf);
/// Writes the report of `out`, and prints the table of the runs in `shown`, or else of all. The
/// real results are files, so a reader who has gone is no error.
void report_on(const std::filesystem::path& out,
               const std::vector<std::filesystem::path>& shown = {}, bool pdf = false);
/// The same of all runs, for a command that does not hold `out`.
void lock_and_report_on(const std::filesystem::path& out, bool pdf);

}  // namespace tomnn::cli
