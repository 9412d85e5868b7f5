#include "engine/engine.hpp"

extern "C" const tomnn::host::Engine* tomnn_engine() {
    using namespace tomnn::host;
    static const Engine table{.services = {{"check", serve_check},
                                           {"gpu", serve_gpu_probe},
                                           {"load", serve_loading},
                                           {"preflight", serve_preflight},
                                           {"run", serve_run}},
                              .ask = ask,
                              .attach_python = tomnn::python::attach,
                              .check_contract = check_contract,
                              .evaluate_run = evaluate_run,
                              .export_run = export_run,
                              .join_ranks = tomnn::python::join_ranks,
                              .kernels_in_use = kernels_in_use,
                              .libtorch_version = libtorch_version,
                              .open_cuda_library = open_cuda_library,
                              .require_same_behaviour = require_same_behaviour,
                              .score_external = score_external,
                              .train_run = train_run};
    return &table;
}
