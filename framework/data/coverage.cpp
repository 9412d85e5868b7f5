#include "data/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tomnn::host {

namespace {

/// Marks the tokens that a training split shows, and those that it offers as choices.
void mark_tokens(const Dataset& data, const Split* split, const Vocabulary& vocabulary,
                 std::vector<bool>& shown, std::vector<bool>& offered) {
    const Permutation order(split->examples, Random(0));
    const std::int64_t enough_without_news =
        split->examples <= 100000 || data.reads_files(*split) ? split->examples : 4096;
    std::vector<std::int64_t> ids;
    std::vector<std::string> last_choices;
    auto first_unshown = shown.begin() + Vocabulary::unknown + 1;
    for (std::int64_t rank = 0, last_new = 0;
         rank < split->examples && rank - last_new <= enough_without_news &&
         first_unshown != shown.end();
         ++rank) {
        const auto mark = [&](std::vector<bool>& marks, std::int64_t id) {
            if (!marks[id]) last_new = rank;
            marks[id] = true;
        };
        Example example = data.bare_example(*split, order(rank));
        ids.clear();
        vocabulary.encode(example.context, ids);
        for (Question& question : example.questions) {
            vocabulary.encode(question.prompt, ids);
            if (question.scratchpad) vocabulary.encode(*question.scratchpad, ids);
            vocabulary.encode_answer(question.answer, ids);
            if (question.choices == last_choices) continue;
            last_choices = std::move(question.choices);
            std::vector<std::int64_t> named;
            for (const std::string& choice : last_choices) vocabulary.encode_answer(choice, named);
            for (const std::int64_t id : named) mark(offered, id);
        }
        for (const std::int64_t id : ids) mark(shown, id);
        first_unshown = std::find(first_unshown, shown.end(), false);
    }
}

}  // namespace

Coverage coverage_of(const Dataset& data, const Vocabulary& vocabulary) {
    if (data.find(Role::train) == nullptr) return {};
    std::vector<bool> shown(vocabulary.size()), offered(vocabulary.size());
    for (const Split* split : data.all(Role::train))
        mark_tokens(data, split, vocabulary, shown, offered);
    Coverage coverage;
    for (std::int64_t id = Vocabulary::unknown + 1; id < vocabulary.size(); ++id) {
        if (!shown[id]) coverage.untrained.push_back(id);
        if (!shown[id] && !offered[id]) coverage.unoffered.push_back(id);
    }
    return coverage;
}

Coverage Coverage::after(const Coverage& earlier, std::int64_t its_tokens) const {
    Coverage both = *this;
    for (const auto list : {&Coverage::untrained, &Coverage::unoffered}) {
        std::erase_if(both.*list, [&](std::int64_t id) {
            return id < its_tokens && !std::ranges::binary_search(earlier.*list, id);
        });
    }
    return both;
}

std::string commonest_words(const WordCounts& counts) {
    constexpr std::size_t most_listed = 8;
    std::vector<std::pair<std::string, std::int64_t>> commonest(counts.begin(), counts.end());
    std::ranges::stable_sort(commonest, std::greater(),
                             [](const auto& word) { return word.second; });
    std::vector<std::string> listed;
    for (const auto& [word, count] : commonest) {
        if (listed.size() < most_listed) listed.push_back(fmt::format("\"{}\" ({})", word, count));
    }
    if (commonest.size() > most_listed) {
        listed.push_back(fmt::format("and {} more", commonest.size() - most_listed));
    }
    return fmt::to_string(fmt::join(listed, ", "));
}

UnseenWords::UnseenWords(const Vocabulary& vocabulary, const std::vector<std::int64_t>& untrained,
                         std::vector<std::string> intended)
    : vocabulary_(&vocabulary), untrained_(vocabulary.size()), intended_(std::move(intended)) {
    for (const std::int64_t id : untrained) untrained_.at(id) = true;
}

void UnseenWords::collect(std::string_view text, std::vector<std::string_view>& words) {
    ids_.clear();
    vocabulary_->encode(text, ids_, &words);
    for (const std::int64_t id : ids_) {
        if (untrained_[id]) words.push_back(vocabulary_->tokens()[id]);
    }
}

void UnseenWords::add(const Example& example) {
    if (vocabulary_ == nullptr) return;
    std::vector<std::string_view> in_context;
    collect(example.context, in_context);
    for (const Question& question : example.questions) {
        std::vector<std::string_view> words = in_context;
        collect(question.prompt, words);
        const std::int64_t answer = vocabulary_->id(question.answer);
        if (vocabulary_->sequences()) {
            collect(question.answer, words);
        } else if (!question.answer.empty() &&
                   (answer == Vocabulary::unknown || untrained_[answer])) {
            words.push_back(question.answer);
        }
        std::ranges::sort(words);
        words.erase(std::ranges::unique(words).begin(), words.end());
        for (const std::string_view word : words) ++counts_[std::string(word)];
        ++questions_;
        for (const std::string& word : intended_) std::erase(words, word);
        affected_ += words.empty() ? 0 : 1;
    }
}

std::string UnseenWords::summary() const {
    if (affected_ == 0) return "";
    WordCounts unintended = counts_;
    for (const std::string& word : intended_) unintended.erase(word);
    return fmt::format("{} of {} questions have a word never seen in training: {}", affected_,
                       questions_, commonest_words(unintended));
}

}  // namespace tomnn::host
