#pragma once

#include <optional>
#include <span>

#include "outside/cache.hpp"
#include "outside/channel.hpp"
#include "outside/prompt.hpp"
#include "system/listener.hpp"
#include "tomnn/evaluator.hpp"

namespace tomnn::host {

/// Puts to an outside model the questions that the cache cannot answer. The model is started at
/// the first of them.
class Interview {
  public:
    Interview(Peer peer, std::int64_t batch_size, const fs::path& cache, Listener listener);

    std::vector<Prediction> ask(std::span<const Example> examples, const Prompter& prompter);
    /// Lets the model end, and says how many answers were new.
    void finish();

    /// What the model said of itself, now or in an earlier scoring.
    Json about() const;
    /// Those of `files` that are not what they were when the folder's first answers were given.
    std::vector<std::string> changed_since_cached(const std::vector<std::string>& files);

  private:
    struct Asked {
        std::string id, line;
        const Question* question;
    };
    void put(std::span<const Asked* const> batch);
    void hear_about(const Json& said);

    Peer peer_;
    std::size_t batch_size_;
    ReplyCache cache_;
    Listener listener_;
    std::optional<Channel> channel_;
    std::int64_t new_answers_ = 0, all_answers_ = 0;
    std::chrono::steady_clock::time_point last_told_ = std::chrono::steady_clock::now();
};

}  // namespace tomnn::host
