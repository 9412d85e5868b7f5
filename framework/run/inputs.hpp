#pragma once

// The first step of every run: all that it needs besides a model. Preparing writes nothing.

#include <boost/core/noncopyable.hpp>
#include <memory>

#include "eval/eval_set.hpp"
#include "run/plan.hpp"
#include "run/warm_start.hpp"

namespace tomnn::host {

struct RunInputs : boost::noncopyable {
    /// Sets up the task. Its members refer to one another, so it stays where it is made.
    explicit RunInputs(RunSpec given);

    /// Says it now, and keeps it for the results.
    void warn(const std::string& warning, const Listener& listener);
    /// What may be scored once training has taken `steps`. That shrinks as training reads more.
    const QuestionFilter& filter_after(std::int64_t steps);
    /// Settles `eval_set`, for a model that has had those steps of this run.
    void choose_questions(std::int64_t steps, const Listener& listener);

    RunSpec spec;
    Dataset data;
    std::optional<StoredVocabulary> vocab;  ///< none for an external model
    std::optional<WarmStart> start;
    Plan plan;              ///< of a run that trains
    std::int64_t room = 0;  ///< see ModelPredictor::make_room

    // For scoring, which only rank 0 does.
    std::optional<LeakageFilter> leakage;
    std::optional<QuestionFilter> filter;
    std::optional<EvalSet> eval_set;
    std::int64_t validation_questions = 0;  ///< behind the validation accuracy; 0 if not known
    std::vector<std::string> warnings;
};

/// If this rank `scores`, it warns of what is known already, so that nobody waits for a run that
/// will have no score.
std::unique_ptr<RunInputs> prepare_training(RunSpec given, const RunFolder& folder, bool scores,
                                            const Listener& listener);

/// For stored weights, perhaps on another task than their own. Its test splits may hold what they
/// were trained on, and if no test is left, that is an InputError.
std::unique_ptr<RunInputs> prepare_evaluation(const RunSpec& given, const CheckpointRef& saved,
                                              const Listener& listener);

/// For a model that tomnn did not train.
std::unique_ptr<RunInputs> prepare_external(const RunSpec& spec);

}  // namespace tomnn::host
