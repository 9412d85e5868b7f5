#include "eval/validation.hpp"

#include <cmath>

namespace tomnn::host {
namespace {

bool counts_in_validation(const RunSpec& spec, const ChoiceFilter& choice_filter,
                          const Question& question) {
    return !spec.behaviour.validates_fair_questions_only || choice_filter.is_fair(question);
}

}  // namespace

std::optional<ValidationScore> validate(const RunSpec& spec, const Dataset& data,
                                        ModelPredictor& predictor, ProcessGroup& group) {
    const Split* split = data.find(Role::validation);
    if (split == nullptr) return std::nullopt;
    const std::int64_t count = examples_for(*split, spec.train.validation_questions);
    const auto index_at = sample_of(data.task(), *split, count);
    std::array<double, 3> sums{};
    auto& [right, loss, questions] = sums;
    std::vector<Example> examples;
    for (std::int64_t rank = group.rank(); rank < count; rank += group.size()) {
        examples.push_back(
            predictor.choice_filter().filter(data.bare_example(*split, index_at(rank))));
        if (examples.size() < 2048 && rank + group.size() < count) continue;
        const std::vector<Prediction> predictions = predictor.predict(examples);
        auto prediction = predictions.begin();
        for (const Example& example : std::exchange(examples, {})) {
            for (const Question& question : example.questions) {
                const Prediction& made = *prediction++;
                if (!counts_in_validation(spec, predictor.choice_filter(), question)) continue;
                right += made.choice == question.answer ? 1 : 0;
                loss -= std::log(std::max(probability_of_answer(question, made), 1e-30));
                ++questions;
            }
        }
    }
    group.sum(std::span<double>(sums));
    if (questions == 0) return std::nullopt;
    return ValidationScore{right / questions, loss / questions};
}

std::int64_t count_validation_questions(const RunSpec& spec, const Dataset& data,
                                        const ChoiceFilter& choice_filter) {
    const Split* split = data.find(Role::validation);
    if (split == nullptr) return 0;
    std::int64_t count = 0;
    for (const Example& example :
         data.bare_examples(*split, examples_for(*split, spec.train.validation_questions))) {
        for (const Question& question : choice_filter.filter(example).questions)
            count += counts_in_validation(spec, choice_filter, question) ? 1 : 0;
    }
    return count;
}

}  // namespace tomnn::host
