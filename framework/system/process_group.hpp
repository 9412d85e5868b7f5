#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace tomnn::host {

/// The processes of one job. A single process is a group of one, which this class is.
class ProcessGroup {
  public:
    virtual ~ProcessGroup() = default;

    virtual int rank() const { return 0; }
    virtual int size() const { return 1; }
    /// The same two, among the processes of this machine.
    virtual int local_rank() const { return 0; }
    virtual int local_size() const { return 1; }

    /// Every rank ends with the sum over all ranks.
    virtual void sum(std::span<float> /*values*/) {}
    virtual void sum(std::span<double> /*values*/) {}
    /// Every rank ends with the text of rank `root`.
    virtual void broadcast(std::string& /*text*/, int /*root*/) {}
    /// Waits for every rank, without keeping a core busy.
    virtual void wait() {}
    /// Ends every rank. In a group of one it returns, and the caller's error takes its course.
    virtual void abort(int /*exit_code*/) {}
};

/// Training stopped being finite. Every rank of a job throws it together.
class Diverged : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

/// MPI's world for one of several tasks under mpirun or srun, and otherwise a group of one.
std::unique_ptr<ProcessGroup> join_process_group();
/// Whether a launcher started this process as one of several.
bool has_company();

}  // namespace tomnn::host
