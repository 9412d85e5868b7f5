#pragma once

// model.parameters: finds the options at which a model has a given size.

#include <functional>
#include <map>

#include "manifest/run_spec.hpp"

namespace tomnn::host {

using SizedOptions = std::map<std::string, std::int64_t>;
/// The model's parameters with those options changed. It throws if the model refuses them.
using CountParameters = std::function<std::int64_t(const SizedOptions&)>;

/// The options of model.sized_by keep their proportions, and the last makes up what the first, in
/// whole steps, leaves over. A size that they cannot reach within 3% is an InputError.
SizedOptions size_model(const RunSpec& spec, const CountParameters& count);

}  // namespace tomnn::host
