#pragma once

// What [[stages]] may say, and what a run must share with the one that it starts from.

#include <set>
#include <string>

#include "manifest/manifest.hpp"
#include "manifest/run_spec.hpp"

namespace tomnn::host {

/// Refuses keys that no stage can set, and `swept` ones that would give two runs one name.
void check_stages(const Manifest& manifest, const std::set<std::string>& swept);

/// The manifest's keys under those of stage `number`, from 0. Plugins that it swaps join
/// `replaced`.
Keys keys_of_stage(const Manifest& manifest, std::size_t number, Keys keys,
                   std::multimap<std::string, Entry>& replaced);

/// The same for runs that are trained alike, but for their seeds.
std::string lineage_of(const RunSpec& spec);

/// Refuses a model that weights of the `earlier` settings do not belong to.
void require_same_model(const RunSpec& spec, const Description& earlier, const std::string& name);

}  // namespace tomnn::host
