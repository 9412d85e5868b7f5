#pragma once

#include <chrono>
#include <string>

#include "store/folder.hpp"

namespace tomnn::host {

/// What a run is computed on.
struct HardwareInfo {
    int threads, ranks;
    std::string device, libtorch, kernels;
    std::string processor = {}, gpu = {};  ///< their names
};

/// provenance.json, the one file of a run that holds clock times. Each attempt adds itself.
class Provenance {
  public:
    Provenance(const RunSpec& spec, RunFolder folder, const HardwareInfo& hardware);

    void add(const std::string& key, const Json& value) { record_[key] = value; }
    /// Records the seconds since the last stage ended.
    void stage_ended(const std::string& stage);
    /// For an attempt that ends before its run does.
    void save() const;
    /// `precision` is that of the training; empty if it is not known.
    void finish(const std::string& precision);

  private:
    RunFolder folder_;
    Json record_;
    std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

/// Over all its attempts. None if one was killed before it could say, or if the run did not train.
std::optional<double> training_seconds(const RunFolder& run);
/// The different values that its attempts have recorded for `key`, in order.
std::vector<std::string> over_attempts(const RunFolder& run, const std::string& key);

}  // namespace tomnn::host
