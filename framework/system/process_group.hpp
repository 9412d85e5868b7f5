#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>

namespace at {
class Tensor;
}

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

    /// Every rank ends with the sum over all ranks. A tensor is summed on its device.
    virtual void sum(const at::Tensor& /*values*/) {}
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

struct Launch {
    int rank, size;
};
/// This process's place, if torchrun, mpirun or srun started it as one of several.
std::optional<Launch> launch();

}  // namespace tomnn::host
