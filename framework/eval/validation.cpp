#include "eval/validation.hpp"

#include <cmath>

namespace tomnn::host {
namespace {

bool counts_in_validation(const RunSpec& spec, const ChoiceFilter& choice_filter,
                          const Question& question) {
    return !spec.behaviour.validates_fair_questions_only || choice_filter.is_fair(question);
}

std::optional<ValidationScore> validate_on(const Split* split, const RunSpec& spec,
                                           const Dataset& data, ModelPredictor& predictor,
                                           ProcessGroup& group) {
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

}  // namespace

std::optional<ValidationScore> validate(const RunSpec& spec, const Dataset& data,
                                        ModelPredictor& predictor, ProcessGroup& group) {
    ValidationScore mean{0, 0};
    for (const Split* split : data.all(Role::validation)) {
        const auto own = validate_on(split, spec, data, predictor, group);
        if (!own) continue;
        mean.accuracy += own->accuracy;
        mean.loss += own->loss;
        mean.by_split.emplace_back(split->name, own->accuracy);
    }
    if (mean.by_split.empty()) return std::nullopt;
    mean.accuracy /= static_cast<double>(mean.by_split.size());
    mean.loss /= static_cast<double>(mean.by_split.size());
    return mean;
}

std::int64_t count_validation_questions(const RunSpec& spec, const Dataset& data,
                                        const ChoiceFilter& choice_filter) {
    std::int64_t count = 0;
    for (const Split* split : data.all(Role::validation)) {
        for (const Example& example :
             data.bare_examples(*split, examples_for(*split, spec.train.validation_questions))) {
            for (const Question& question : choice_filter.filter(example).questions)
                count += counts_in_validation(spec, choice_filter, question) ? 1 : 0;
        }
    }
    return count;
}

}  // namespace tomnn::host
