#pragma once

// How much of the machine this process may use.

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

namespace tomnn::host {

struct GroupLimits {
    double cores = std::numeric_limits<double>::infinity();
    double bytes = std::numeric_limits<double>::infinity();
};
/// The tightest of this process's control groups, of version 1 or 2, and of those above them.
/// `root` holds proc/ and sys/.
GroupLimits group_limits(const std::filesystem::path& root = "/");

/// For one of `sharers` runs of one of `local_ranks` processes on the machine: its share of the
/// cores that the affinity mask and the control group allow, and at most OMP_NUM_THREADS.
int default_threads(int local_ranks = 1, int sharers = 1);
/// Settings, as NAME=VALUE, that let OpenMP's idle threads sleep within a fraction of a
/// millisecond, and sooner if the machine is busy now. By default they spin far longer, on cores
/// that another run may need. None if the user has chosen.
std::vector<std::string> brief_spinning();
/// The least of the machine's memory, the control group's limit and what `ulimit -v` leaves.
double usable_memory();

}  // namespace tomnn::host
