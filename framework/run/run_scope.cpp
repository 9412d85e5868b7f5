#include "run/run_scope.hpp"

#include <algorithm>

#include "data/screening.hpp"

namespace tomnn::host {

RunScope::RunScope(const RunSpec& spec, const Data& data, const StoredVocabulary& words,
                   const std::optional<Start>& start, const Listener& listener)
    : leakage_(words.vocabulary), listener_(listener) {
    if (start) leakage_.add_stored(start->saved());
    leakage_.add_training(spec, data, words.earlier_steps, 0);
    filter_ = std::make_unique<QuestionFilter>(spec, data, words, leakage_);
    for (const std::string& warning : training_warnings(data, filter_->contest))
        add_warning(warning);
    if (!leakage_.has_questions()) return;
    std::ranges::for_each(make_scope(*filter_, spec.evaluation.questions).warnings, listener.warn);
}

void RunScope::add_warning(const std::string& warning) {
    listener_.warn(warnings_.emplace_back(warning));
}

const QuestionFilter& RunScope::after(std::int64_t steps) {
    leakage_.add_training(filter_->spec, filter_->data, filter_->words->earlier_steps, steps);
    return *filter_;
}

Scope RunScope::at_end(std::int64_t steps, const RunFolder& folder) {
    Scope scope = make_scope(after(steps), filter_->spec.evaluation.questions);
    leakage_.save(folder);
    std::ranges::for_each(scope.warnings, listener_.warn);
    scope.warnings.insert(scope.warnings.begin(), warnings_.begin(), warnings_.end());
    return scope;
}

}  // namespace tomnn::host
