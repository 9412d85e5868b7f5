#pragma once

// Takes a manifest through its searches and its runs, and tells the user how they go.

#include "cli/terminal.hpp"
#include "sweep/session.hpp"

namespace tomnn::cli {

struct Experiment {
    host::Manifest manifest;
    host::Sweep whole;  ///< resolve() of it
    host::Parallelism parallelism;
    std::filesystem::path out;
    std::int64_t data_version = host::newest_data_version;
};

/// On every rank of `group`. Rank 0 calls `report` once no other part has runs to go. Returns the
/// exit code.
int carry_out(const Experiment& experiment, host::ProcessGroup& group,
              const std::function<void()>& report);

/// Refuses a folder that those runs could not join, and otherwise marks it as tomnn's.
void claim_for(const host::Sweep& sweep, const host::OutputFolder& folder);

/// It changes with any setting, data file or plugin of a run.
std::string checksum_of(const host::Sweep& sweep);
/// The variable in which `tomnn submit` tells its jobs the checksum that they must find.
inline constexpr const char* submitted_variable = "TOMNN_SUBMITTED";

/// Runs `step` on every rank. If it fails on any, the first of them prints why, and all get its
/// exit code.
int agreed(host::ProcessGroup& group, const std::function<void()>& step);

}  // namespace tomnn::cli
