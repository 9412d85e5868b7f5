#include "data/question_keys.hpp"

#include "tomnn/random.hpp"

namespace tomnn::host {
namespace {

std::uint64_t extended(std::uint64_t key, const std::vector<std::int64_t>& ids) {
    for (const std::int64_t id : ids) key = Random::scramble(key + 1 + id);
    return key;
}

}  // namespace

QuestionKeys::QuestionKeys(const Vocabulary& vocabulary, const Example& example) {
    thread_local std::vector<std::int64_t> ids;
    ids.clear();
    const bool separable = vocabulary.encode(example.context, ids);
    const std::uint64_t context = extended(0, ids);
    if (!ids.empty()) story = ~context;  // unlike the key of a question with these tokens
    questions.reserve(example.questions.size());
    for (const Question& question : example.questions) {
        // The first tokens of any sequence are in training too, so it is held out as a whole.
        if (question.after && question.prompt.empty()) {
            questions.push_back(Random::scramble(story));
            continue;
        }
        ids.clear();
        vocabulary.encode(separable ? question.prompt : example.context + " " + question.prompt,
                          ids);
        questions.push_back(extended(separable ? context : 0, ids));
    }
}

}  // namespace tomnn::host
