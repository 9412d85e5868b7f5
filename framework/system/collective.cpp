#include "system/collective.hpp"

#include <algorithm>
#include <array>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>

#include "system/files.hpp"
#include "tomnn/error.hpp"

namespace tomnn::host {

std::unique_ptr<Collective> join_job() {
    constexpr std::array launchers{"PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"};
    if (std::ranges::none_of(
            launchers, [](const char* variable) { return std::getenv(variable) != nullptr; })) {
        return std::make_unique<Collective>();
    }
    // A module of its own, because merely loading MPI's transports takes over signal handlers.
    const fs::path module = library_folder() / "libtomnn_mpi.so";
    if (!fs::exists(module)) {
        throw InputError(
            "this tomnn was built without MPI; start it without mpirun, or build it where CMake "
            "finds MPI");
    }
    namespace dll = boost::dll;
    static const auto* library =
        new dll::shared_library(module, dll::load_mode::rtld_now | dll::load_mode::rtld_global);
    return std::unique_ptr<Collective>(library->get<Collective*()>("tomnn_join_mpi")());
}

}  // namespace tomnn::host
