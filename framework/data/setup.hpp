#pragma once

// What a run's options make of its data.

#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <vector>

#include "data/dataset.hpp"
#include "data/packing.hpp"

namespace tomnn::host {

/// What a model's shape takes from the data, and its weights keep for good.
struct ModelSize {
    std::int64_t vocabulary = 0;
    std::int64_t positions = 0;
    std::int64_t arithmetic_version = 2;  ///< 1 keeps the formulas of folder formats 1 and 2
    std::map<std::string, std::int64_t> options = {};  ///< as model.parameters has set them
};

/// What a model plugin is given, and what it says of options that it cannot honour.
struct ModelRequest : boost::noncopyable {
    explicit ModelRequest(const ModelSetup& given);
    ModelRequest(const RunSpec& spec, const ModelSize& size);

    Settings settings;
    ModelSetup setup;
    std::vector<std::string> remarks;  ///< each once
};

Vocabulary vocabulary_of(const RunSpec& spec, const Dataset& data);
inline PassLimits pass_limits(const RunSpec& spec) {
    return {spec.evaluation.batch_size, spec.evaluation.batch_tokens};
}
/// Those that `evaluation.splits` selects.
std::vector<Split> evaluated_splits(const RunSpec& spec, const Dataset& data);

}  // namespace tomnn::host
