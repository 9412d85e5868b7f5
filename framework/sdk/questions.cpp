#include "tomnn/questions.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "tomnn/random.hpp"
#include "tomnn/statistics.hpp"
#include "tomnn/text.hpp"

namespace tomnn {
namespace {

std::uint64_t text_hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace

std::function<std::int64_t(std::int64_t)> sample_of(const Task& task, const Split& split,
                                                    std::int64_t count) {
    const std::int64_t size = split.examples;
    if (count >= size || task.fair_when_spread()) {
        return [=](std::int64_t rank) { return spread(rank, count, size); };
    }
    // Floyd's algorithm, which makes every set of `count` as likely.
    Random random = Random(size).stream("sample");
    boost::unordered_flat_set<std::int64_t> taken;
    for (std::int64_t last = size - count; last < size; ++last) {
        if (!taken.insert(random.below(last + 1)).second) taken.insert(last);
    }
    std::vector<std::int64_t> indices(taken.begin(), taken.end());
    std::ranges::sort(indices);
    return [indices = std::move(indices)](std::int64_t rank) { return indices.at(rank); };
}

std::string cluster_of(const Task& task, const Split& split, std::int64_t index,
                       const Example& example, const Question& question) {
    const auto tag = std::ranges::find(question.tags, split.cluster_tag, &Tags::value_type::first);
    if (tag != question.tags.end() && !to_string(tag->second).empty()) {
        return to_string(tag->second);
    }
    std::string story = task.story(split, index);
    if (story.empty()) story = example.context;
    if (story.empty()) story = example.questions.at(0).prompt;
    return fmt::format("{}{:016x}", story_cluster, text_hash(single_spaced(story)));
}

Example per_position(const std::vector<std::string>& tokens,
                     const std::vector<std::optional<std::string>>& targets,
                     const std::vector<std::string>& choices) {
    if (tokens.size() != targets.size()) {
        throw std::invalid_argument(
            fmt::format("per_position has {} tokens and {} targets, and needs as many of each",
                        tokens.size(), targets.size()));
    }
    Example example;
    example.questions.reserve(tokens.size());
    for (std::int64_t position = 0; position < std::ssize(tokens); ++position) {
        example.context.append(position > 0 ? " " : "").append(tokens[position]);
        const std::optional<std::string>& target = targets[position];
        if (!target) continue;
        example.questions.push_back(
            {.prompt = "",
             .answer = *target,
             .choices = choices,
             .tags = {{"position", position}, {"length", std::ssize(tokens)}},
             .after = example.context.size()});
    }
    return example;
}

std::string question_id(const Example& example, const Question& question) {
    return fmt::format("q{:016x}",
                       Random::scramble(text_hash(context_for(question, example.context))) +
                           text_hash(question.prompt));
}

double probability_of_answer(const Question& question, const Prediction& prediction) {
    const auto& choices = question.choices;
    const std::size_t place = std::ranges::find(choices, question.answer) - choices.begin();
    return place < prediction.probabilities.size() ? prediction.probabilities[place] : 0;
}

double chance_of(const Question& question) {
    if (question.choices.empty()) return 0;
    boost::container::small_vector<std::string_view, 16> choices(question.choices.begin(),
                                                                 question.choices.end());
    if (!std::ranges::is_sorted(choices)) std::ranges::sort(choices);
    return 1 / static_cast<double>(std::ranges::unique(choices).begin() - choices.begin());
}

double chance_of(const Question& question, const Rule& rule, const std::string& answer) {
    const std::vector<std::string>& guess = rule.answers;
    if (guess.empty()) {
        return std::ranges::count(question.choices, answer) > 0 ? chance_of(question) : 0;
    }
    return static_cast<double>(std::ranges::count(guess, answer)) /
           static_cast<double>(guess.size());
}

}  // namespace tomnn
