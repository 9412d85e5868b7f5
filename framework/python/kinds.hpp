#pragma once

// Each kind of plugin, around an instance of the Python class `reference`.

#include <memory>

#include "python/bridge.hpp"
#include "tomnn/nn/model.hpp"

namespace tomnn::python {

std::unique_ptr<Task> make_task(const std::string& reference, const TaskSetup& setup);
std::unique_ptr<Evaluator> make_evaluator(const std::string& reference,
                                          const EvaluatorSetup& setup);
std::shared_ptr<nn::Model> make_model(const std::string& reference, bool has_tokenizer,
                                      const ModelSetup& setup);
/// The built-in stack, in which these classes are mixers.
std::shared_ptr<nn::Model> make_stack(const std::vector<std::string>& references,
                                      const ModelSetup& setup);

/// From the form that python/tomnn/host/examples.py writes.
Example example_from(const Json& written);

}  // namespace tomnn::python
