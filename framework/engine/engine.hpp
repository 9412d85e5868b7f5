#pragma once

// All that needs LibTorch is in a library of its own, the engine. LibTorch takes longer to load
// than most commands take to run, so only the workers and a few commands open it.

#include "check/contract.hpp"
#include "eval/ask.hpp"
#include "external/score_external.hpp"
#include "model/export.hpp"
#include "model/hardware.hpp"
#include "python/attach.hpp"
#include "python/ranks.hpp"
#include "run/run.hpp"
#include "run/services.hpp"

namespace tomnn::host {

/// Each member is the function of that name, which is to be called only through here.
struct Engine {
    std::map<std::string, Service> services;
    decltype(&host::ask) ask;
    decltype(&python::attach) attach_python;
    decltype(&host::check_contract) check_contract;
    decltype(&host::evaluate_run) evaluate_run;
    decltype(&host::export_run) export_run;
    decltype(&python::join_ranks) join_ranks;
    decltype(&host::kernels_in_use) kernels_in_use;
    decltype(&host::libtorch_version) libtorch_version;
    decltype(&host::open_cuda_library) open_cuda_library;
    decltype(&host::require_same_behaviour) require_same_behaviour;
    decltype(&host::score_external) score_external;
    decltype(&host::train_run) train_run;
};

/// The first call loads it.
const Engine& engine();

}  // namespace tomnn::host
