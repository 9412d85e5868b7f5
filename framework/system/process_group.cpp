#include "system/process_group.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "system/files.hpp"
#include "tomnn/error.hpp"

namespace tomnn::host {

std::optional<Launch> launch() {
    // A shell of `srun --pty` is one task of several, but the others do not run its commands.
    const char* of_srun = environment_variable("SLURM_PTY_PORT").empty() ? "SLURM_PROCID" : "";
    // The innermost launcher first: torchrun and mpirun are often started by Slurm.
    for (const auto& [mark, rank_name, size_name] :
         {std::array{"MASTER_ADDR", "RANK", "WORLD_SIZE"},
          {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
          {"PMI_RANK", "PMI_RANK", "PMI_SIZE"},
          {of_srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
        const std::string_view rank = environment_variable(rank_name),
                               size = environment_variable(size_name);
        if (environment_variable(mark).empty() || rank.empty() || size.empty()) continue;
        Launch found{-1, 0};
        std::from_chars(rank.begin(), rank.end(), found.rank);
        std::from_chars(size.begin(), size.end(), found.size);
        if (found.rank < 0 || found.rank >= found.size) {
            throw InputError(fmt::format(
                "{}={} and {}={} are no rank among so many; unset them, or add --mpi none",
                rank_name, rank, size_name, size));
        }
        return found.size > 1 ? std::optional(found) : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace tomnn::host
