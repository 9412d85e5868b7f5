#pragma once

// The contract that every plugin of a kind must keep. `tomnn check` runs it.

#include <functional>
#include <string>
#include <vector>

#include "manifest/run_spec.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

/// `breach` is empty for a promise that is kept.
using Verdict = std::function<void(const std::string& promise, const std::string& breach)>;
/// Tries each clause in a worker, so that a crash breaks one promise only.
void check_contract(const Component& subject, const Verdict& verdict);
/// That worker: the service "check".
int serve_check(const Json& request, const Send& send);

struct Clause {
    std::string promise;
    /// Throws with the reason if the plugin breaks the promise.
    std::function<void()> check;
};

/// The clauses refer to `plugin`, which must outlive them.
std::vector<Clause> task_contract(const Component& plugin);
std::vector<Clause> model_contract(const Component& plugin);
std::vector<Clause> evaluator_contract(const Component& plugin);

inline void require(bool kept, const std::string& otherwise) {
    if (!kept) throw std::runtime_error(otherwise);
}

}  // namespace tomnn::host
