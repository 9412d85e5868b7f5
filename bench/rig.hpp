#pragma once

#include "manifest/resolve.hpp"
#include "model/device.hpp"
#include "run/plan.hpp"
#include "train/stepper.hpp"

namespace tomnn::bench {

/// A manifest's first run, ready for its first step.
struct Rig {
    Rig(const std::string& manifest, const std::vector<std::string>& overrides)
        : spec(host::resolve(host::load_manifest(manifest, overrides)).runs.at(0)) {}

    host::RunSpec spec;
    host::Dataset data{spec};
    host::Vocabulary vocabulary = vocabulary_of(spec, data);
    host::Plan plan = host::Planner(data, vocabulary).plan(spec);
    host::LoadedModel network{spec, plan.size,
                              host::device_for(spec.train, {.gpu = spec.train.device == "cuda"})};
    host::ProcessGroup alone;
    host::Training training{spec, data, vocabulary, network, alone, plan.steps};
};

}  // namespace tomnn::bench
