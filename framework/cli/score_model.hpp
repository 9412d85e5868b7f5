#pragma once

// The model that the flags of `tomnn score` name.

#include "cli/command.hpp"
#include "external/score_external.hpp"

namespace tomnn::cli {

host::ExternalModel external_model_of(const Arguments& arguments);
/// What tables call it. A command is shown without its folders.
std::string label_of_model(const Arguments& arguments);

}  // namespace tomnn::cli
