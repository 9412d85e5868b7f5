#pragma once

// Work in another process, so that its crash does not end this one. A worker is this program,
// started afresh as `tomnn worker`: threads, CUDA and Gloo would not survive a fork. Loading
// LibTorch takes longer than a small run, so a process that has done its work well waits to be the
// next worker.

#include <sys/types.h>

#include <boost/core/noncopyable.hpp>
#include <functional>
#include <string>
#include <vector>

#include <map>
#include "system/json.hpp"

namespace tomnn::host {

using Send = std::function<void(const Json& message)>;
/// What a worker does with its request. It returns the exit code.
using Service = int (*)(const Json& request, const Send& send);

/// As exec takes them.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

/// LibTorch looks for CUDA only once, so work for a GPU needs a `fresh` process. Python has looked.
enum class Start : std::uint8_t { any, fresh };

/// It starts with the checksums that its parent has taken, and dies with its parent.
class Worker : boost::noncopyable {
  public:
    Worker(const std::string& service, const Json& request, Start start = Start::any);
    ~Worker();

    int descriptor() const { return descriptor_; }
    /// Waits for output and passes on each whole message. False once the work has ended.
    bool receive(const Send& on_message);
    void signal(int number) const;

    /// After receive() has returned false: its exit code, or minus the signal that killed it.
    int status() const { return status_; }
    /// At the same time, for one that left its work undone: what ended it.
    std::string cause_of_end() const;

  private:
    pid_t id_ = 0;
    int descriptor_ = -1;
    int status_ = 0;
    std::string pending_, last_words_;
};

/// Ends the workers that wait for more work, which share the locks of this process.
void dismiss_idle_workers();

/// If this process is a worker, it takes no further work: it holds something that could change the
/// next run. In Python, which takes seconds to start, it stays all the same.
void retire_after_this_work();

/// The worker's side, on the descriptor that its command line names.
int serve(const std::map<std::string, Service>& services, int descriptor);

struct Answer {
    Json value;
    std::string failure = {};  ///< empty if there is a value
    bool bad_input = false;    ///< the failure was an InputError
};

/// Has `service` answer each of `items`, which `hear` is told in order. One worker takes them all,
/// until an item ends it; the next takes the rest.
void map_in_worker(const std::string& service, const std::vector<Json>& items,
                   const std::function<void(std::size_t item, const Answer&)>& hear,
                   Start start = Start::any);
/// The body of such a service.
int answer_each(const Json& request, const Send& send,
                const std::function<Json(const Json& item)>& answer);

}  // namespace tomnn::host
