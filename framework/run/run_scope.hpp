#pragma once

#include <memory>
#include <optional>

#include "eval/scope.hpp"
#include "run/start.hpp"

namespace tomnn::host {

/// What a run that is training may be scored on. That shrinks as training reads more.
class RunScope {
  public:
    /// It warns of what is known already, so that nobody waits for a run that will have no score.
    RunScope(const RunSpec& spec, const Data& data, const StoredVocabulary& words,
             const std::optional<Start>& start, const Listener& listener);

    /// Says it now, and keeps it for the results.
    void add_warning(const std::string& warning);
    const QuestionFilter& after(std::int64_t steps);
    /// Also saves what was trained on.
    Scope at_end(std::int64_t steps, const RunFolder& folder);

  private:
    LeakageFilter leakage_;
    const Listener& listener_;
    std::unique_ptr<QuestionFilter> filter_;
    std::vector<std::string> warnings_;
};

}  // namespace tomnn::host
