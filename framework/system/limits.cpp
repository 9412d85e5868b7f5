#include "system/limits.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// A file that is absent, or says "max" or -1, sets no limit.
void tighten(GroupLimits& limits, const std::filesystem::path& group) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, quota / period);
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
        double bytes = 0;
        std::ifstream(group / name) >> bytes;
        if (bytes > 0) limits.bytes = std::min(limits.bytes, bytes);
    }
}

}  // namespace

GroupLimits group_limits(const std::filesystem::path& root) {
    GroupLimits limits;
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {  // number:controllers:path
        const std::size_t first = line.find(':') + 1;
        const std::size_t second = line.find(':', first);
        // A container has its own group at the top, whatever the path says.
        std::filesystem::path group = root / "sys/fs/cgroup" / line.substr(first, second - first);
        tighten(limits, group);
        for (const std::string_view name :
             split_text(std::string_view(line).substr(second + 1), '/')) {
            if (!name.empty()) tighten(limits, group /= name);
        }
    }
    return limits;
}

int default_threads(int local_ranks, int sharers) {
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    // A launcher may already have narrowed the mask to this rank's share.
    const auto shared = static_cast<int>(std::min(
        static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)), std::ceil(group_limits().cores)));
    const int share = std::max(std::min(cores, shared / local_ranks) / sharers, 1);
    const char* variable = std::getenv("OMP_NUM_THREADS");
    const long asked = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0;
    return asked > 0 && asked < share ? static_cast<int>(asked) : share;
}

std::vector<std::string> brief_spinning() {
    for (const char* name : {"OMP_WAIT_POLICY", "KMP_BLOCKTIME", "GOMP_SPINCOUNT"}) {
        if (std::getenv(name) != nullptr) return {};
    }
    // The longer count saves a small run a tenth of its time, and doubles it on shared cores.
    double average = 0;
    int runnable = 1;  // on the whole machine, with this thread
    std::ifstream("/proc/loadavg") >> average >> average >> average >> runnable;
    const bool shared = runnable - 1 + default_threads() > sysconf(_SC_NPROCESSORS_ONLN);
    // For LLVM's OpenMP, and for GCC's.
    return {"KMP_BLOCKTIME=50us", shared ? "GOMP_SPINCOUNT=1000" : "GOMP_SPINCOUNT=5000"};
}

double usable_memory() {
    static const double bytes_of_group = group_limits().bytes;
    const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
    double bytes = page * static_cast<double>(sysconf(_SC_PHYS_PAGES));
    bytes = std::min(bytes, bytes_of_group);
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        double mapped_pages = 0;
        std::ifstream("/proc/self/statm") >> mapped_pages;
        bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) - page * mapped_pages);
    }
    return bytes;
}

}  // namespace tomnn::host
