#pragma once

// One run from start to finish, and what can be done with it afterwards.

#include <functional>
#include <string>
#include <vector>

#include "engine/listener.hpp"
#include "host/collective.hpp"
#include "host/scope.hpp"

namespace tomnn::engine {

/// Training stopped being finite. Every rank of a job throws it together.
class Diverged : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

struct Resources {
    int threads = 1;
    int slot = 0;  ///< among the processes of this machine; it picks the GPU
};

/// Trains or resumes, then scores. The ranks of `job` train together, and rank 0 scores. A run
/// that has its weights is not trained again.
void complete_run(host::RunSpec spec, const host::RunFolder& folder, Resources resources,
                  host::Collective& job, const Listener& listener);

/// Scores the weights of `trained` as `spec` says. `admit` gives the folder for that, and is only
/// called once nothing stands in the way.
host::RunFolder evaluate_run(const host::RunFolder& trained, const host::RunSpec& spec,
                             const std::function<host::RunFolder()>& admit, Resources resources,
                             const Listener& listener);

struct Reply {
    std::vector<std::pair<std::string, double>> ranking;  ///< the likeliest first
    bool decided;                                         ///< no tie and no NaN
    std::vector<std::int64_t> tokens = {};                ///< as the model read them
    std::string unseen = {};                              ///< see UnseenWords::summary
};
/// Ranks `choices`, or the whole vocabulary if there are none.
Reply ask(const host::RunFolder& run, const host::RunSpec& spec, const std::string& context,
          const std::string& prompt, std::vector<std::string> choices, const Listener& listener);

/// Writes a folder that Hugging Face's AutoModelForCausalLM and AutoTokenizer load.
void export_run(const host::RunFolder& run, const host::RunSpec& spec, const host::fs::path& target,
                const Listener& listener);

}  // namespace tomnn::engine
