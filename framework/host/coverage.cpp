#include "host/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tomnn::host {

std::vector<std::int64_t> untrained_tokens(const Data& data, const Vocabulary& vocabulary) {
    const Split* split = data.find(Role::train);
    if (split == nullptr) return {};
    std::vector<bool> shown(vocabulary.size());
    const Permutation order(split->examples, Random(0));
    const std::int64_t patience = split->examples <= 100000 ? split->examples : 4096;
    std::vector<std::int64_t> ids;
    for (std::int64_t rank = 0, last_new = 0; rank < split->examples && rank - last_new <= patience;
         ++rank) {
        const Example example = data.bare_example(*split, order(rank));
        ids.clear();
        vocabulary.encode(example.context, ids);
        for (const Question& question : example.questions) {
            vocabulary.encode(question.prompt, ids);
            ids.push_back(vocabulary.id(question.answer));
        }
        for (const std::int64_t id : ids) {
            if (!shown[id]) last_new = rank;
            shown[id] = true;
        }
    }
    std::vector<std::int64_t> untrained;
    for (std::int64_t id = Vocabulary::unknown + 1; id < vocabulary.size(); ++id) {
        if (!shown[id]) untrained.push_back(id);
    }
    return untrained;
}

std::vector<std::string> unseen_word_warnings(const Data& data, const Vocabulary& vocabulary) {
    const std::vector<std::int64_t> untrained = untrained_tokens(data, vocabulary);
    std::vector<std::string> warnings;
    for (const Split& split : data.splits()) {
        if (split.role != Role::test) continue;
        UnseenWords unseen(vocabulary, untrained);
        data.each_example(
            split, examples_for(split, 256),
            [&](std::int64_t /*index*/, const Example& example) { unseen.add(example); });
        if (!unseen.counts().empty()) {
            warnings.push_back(fmt::format("a sample of {}: {}", split.name, unseen.summary()));
        }
    }
    return warnings;
}

UnseenWords::UnseenWords(const Vocabulary& vocabulary, const std::vector<std::int64_t>& untrained)
    : vocabulary_(&vocabulary), untrained_(vocabulary.size()) {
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
    std::vector<std::string_view> in_context;
    collect(example.context, in_context);
    for (const Question& question : example.questions) {
        std::vector<std::string_view> words = in_context;
        collect(question.prompt, words);
        const std::int64_t answer = vocabulary_->id(question.answer);
        if (!question.answer.empty() && (answer == Vocabulary::unknown || untrained_[answer])) {
            words.push_back(question.answer);
        }
        std::ranges::sort(words);
        words.erase(std::ranges::unique(words).begin(), words.end());
        for (const std::string_view word : words) ++counts_[std::string(word)];
        ++questions_;
        affected_ += words.empty() ? 0 : 1;
    }
}

std::string UnseenWords::summary() const {
    if (counts_.empty()) return "";
    constexpr std::size_t most_listed = 8;
    std::vector<std::pair<std::string, std::int64_t>> commonest(counts_.begin(), counts_.end());
    std::ranges::stable_sort(commonest, std::greater(),
                             [](const auto& word) { return word.second; });
    std::vector<std::string> listed;
    for (const auto& [word, count] : commonest) {
        if (listed.size() < most_listed) listed.push_back(fmt::format("\"{}\" ({})", word, count));
    }
    if (commonest.size() > most_listed) {
        listed.push_back(fmt::format("and {} more", commonest.size() - most_listed));
    }
    return fmt::format("{} of {} questions have a word never seen in training: {}", affected_,
                       questions_, fmt::join(listed, ", "));
}

}  // namespace tomnn::host
