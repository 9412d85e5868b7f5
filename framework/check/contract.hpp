#pragma once

// The contract that every plugin of a kind must keep. `tomnn check` runs it.

#include <functional>
#include <string>
#include <vector>

#include "manifest/run_spec.hpp"

namespace tomnn::host {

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
