#include "system/process_group.hpp"

#include <algorithm>
#include <array>
#include <boost/dll/shared_library.hpp>

#include "system/files.hpp"
#include "tomnn/error.hpp"

namespace tomnn::host {

// Slurm gives a rank even to a lone task, for which it may have set up no MPI.
bool has_company() {
    const std::array ranks{environment_variable("PMI_RANK"), environment_variable("PMIX_RANK"),
                           environment_variable("OMPI_COMM_WORLD_RANK")};
    if (std::ranges::all_of(ranks, &std::string_view::empty)) return false;
    if (std::ranges::any_of(ranks, [](auto rank) { return !rank.empty() && rank != "0"; }))
        return true;
    for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        if (const auto tasks = environment_variable(size); !tasks.empty()) return tasks != "1";
    }
    return !environment_variable("PMIX_NAMESPACE").empty();
}

std::unique_ptr<ProcessGroup> join_process_group() {
    if (!has_company()) return std::make_unique<ProcessGroup>();
    // A module of its own, because merely loading MPI's transports takes over signal handlers.
    const fs::path module = library_folder() / "libtomnn_mpi.so";
    if (!fs::exists(module)) {
        throw InputError(
            "this tomnn was built without MPI; share out a sweep with --part instead, or build it "
            "where CMake finds MPI");
    }
    namespace dll = boost::dll;
    static const auto* library =
        new dll::shared_library(module, dll::load_mode::rtld_now | dll::load_mode::rtld_global);
    return std::unique_ptr<ProcessGroup>(library->get<ProcessGroup*()>("tomnn_join_mpi")());
}

}  // namespace tomnn::host
