#pragma once

#include <chrono>
#include <string>

#include "host/folder.hpp"

namespace tomnn::engine {

/// "1.1.0", and the commit that it was built from.
std::string version();
std::string commit();

/// provenance.json, the one file of a run that holds clock times. Each attempt adds itself.
class Provenance {
  public:
    Provenance(const host::RunSpec& spec, host::RunFolder folder, int threads, int ranks,
               const std::string& device);

    /// Records the seconds since the last stage ended.
    void stage_ended(const std::string& stage);
    /// `precision` is that of the training; empty if it is not known.
    void finish(const std::string& precision);

  private:
    host::RunFolder folder_;
    host::Json record_;
    std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
};

}  // namespace tomnn::engine
