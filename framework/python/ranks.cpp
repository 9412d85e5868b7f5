// Python makes the groups, since PyTorch ships no headers of Gloo or NCCL. Their sums never pass
// through Python.

#include "python/ranks.hpp"

#include <ATen/ATen.h>
#include <unistd.h>

#include <future>
#include <thread>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include "python/bridge.hpp"
#include "system/signals.hpp"

namespace tomnn::python {
namespace {

using namespace std::chrono_literals;
using Group = c10::intrusive_ptr<c10d::ProcessGroup>;

constexpr const char* lost_rank =
    "another rank has ended or cannot be reached; the same command resumes from the checkpoints";

void sum_over(const Group& group, const at::Tensor& values) {
    try {
        Tensors one{values};
        group->allreduce(one)->wait();
    } catch (const std::exception&) {
        if (values.is_cuda()) throw;  // NCCL's reason may be its set-up
        throw std::runtime_error(lost_rank);
    }
}

/// Every second, tells the others that this rank lives, until all have `left`. Once one is lost,
/// this process gets ten seconds to save its work, whatever it is waiting for.
void keep_watch(const Group& group, const std::future<void>& left) {
    try {
        for (std::int64_t gone = 0; gone < group->getSize();) {
            const at::Tensor count =
                at::full({1}, left.wait_for(1s) == std::future_status::ready ? 1 : 0, at::kLong);
            sum_over(group, count);
            gone = count.item<std::int64_t>();
        }
    } catch (const std::exception&) {
        if (left.wait_for(0s) == std::future_status::ready) return;
        host::catch_stop_signals();
        kill(getpid(), SIGTERM);
        if (left.wait_for(10s) == std::future_status::ready) return;
        dprintf(STDERR_FILENO, "error: %s\n", lost_rank);
        _exit(1);
    }
}

class Ranks : public host::ProcessGroup, boost::noncopyable {
  public:
    explicit Ranks(const Json& joined)
        : cpus_(c10d::resolve_process_group(joined.at("cpus"))),
          gpus_(c10d::resolve_process_group(joined.at("gpus"))),
          local_rank_(joined.at("local_rank")),
          local_size_(joined.at("local_size")),
          watch_(keep_watch, c10d::resolve_process_group(joined.at("watch")), left_.get_future()) {}

    /// It waits for the others, unless an error is on its way to ending the process.
    ~Ranks() override {
        if (std::uncaught_exceptions() > 0) {
            watch_.detach();
        } else {
            left_.set_value();
            watch_.join();
        }
    }

    int rank() const override { return cpus_->getRank(); }
    int size() const override { return cpus_->getSize(); }
    int local_rank() const override { return local_rank_; }
    int local_size() const override { return local_size_; }

    void sum(const at::Tensor& values) override {
        sum_over(values.is_cuda() ? gpus_ : cpus_, values);
    }
    void sum(std::span<double> values) override {
        sum(at::from_blob(values.data(), {std::ssize(values)}, at::kDouble));
    }

    void broadcast(std::string& text, int root) override {
        if (rank() != root) text.clear();
        auto bytes = static_cast<double>(text.size());
        sum(std::span(&bytes, 1));
        text.resize(static_cast<std::size_t>(bytes));
        if (!text.empty()) sum(at::from_blob(text.data(), {std::ssize(text)}, at::kByte));
    }

    void wait() override { sum(at::zeros({1})); }

    void abort(int exit_code) override {
        std::fflush(nullptr);
        _exit(exit_code);
    }

  private:
    Group cpus_, gpus_;
    int local_rank_, local_size_;
    std::promise<void> left_;
    std::thread watch_;
};

}  // namespace

std::unique_ptr<host::ProcessGroup> join_ranks(host::Launch launch, const host::fs::path& meeting) {
    return std::make_unique<Ranks>(
        call_host("join_ranks",
                  {{"rank", launch.rank}, {"size", launch.size}, {"meeting", meeting.string()}})
            .value);
}

}  // namespace tomnn::python
