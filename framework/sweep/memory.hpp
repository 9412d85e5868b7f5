#pragma once

#include <optional>
#include <span>
#include <string>

#include "sweep/plan.hpp"
#include "system/gpus.hpp"

namespace tomnn::host {

/// What the tensors of one rank take, when `ranks` train the run together on `gpu`, or on a CPU if
/// that is null.
double memory_needed(const RunSpec& spec, const Plan& plan, const Gpu* gpu, int ranks = 1);

/// The same while it validates or scores.
double scoring_memory(const Plan& plan, const Gpu* gpu);

/// What to tell the user if `jobs` such runs at once, each over `ranks`, exceed the memory of
/// `devices`, or of the machine if there are none.
std::optional<std::string> memory_problem(const RunSpec& spec, const Plan& plan,
                                          std::span<const Gpu> devices, int jobs, int ranks);

}  // namespace tomnn::host
