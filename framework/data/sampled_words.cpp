#include "data/sampled_words.hpp"

#include <set>

#include "tomnn/words.hpp"

namespace tomnn::host {

void add_sampled_words(const Dataset& data, bool sequences, Lexicon& lexicon) {
    constexpr std::int64_t enough_without_news = 20000;
    std::set<std::string, std::less<>> words;
    const auto add_word = [&](std::string_view word) {
        if (!words.contains(word)) words.emplace(word);
    };
    const auto add_text = [&](std::string_view text) {
        std::ranges::for_each(split_words(text, WordBreaks::unicode), add_word);
    };
    for (const Split& split : data.splits()) {
        // A label of a test must not become a token, or it would change how training is read.
        const bool whole_labels =
            !sequences && (split.role == Role::train || data.find(Role::train) == nullptr);
        const auto add_label = [&](std::string_view label) {
            return whole_labels ? add_word(label) : add_text(label);
        };
        const Permutation order(split.examples, Random(0));
        for (std::int64_t rank = 0, last_new = 0;
             rank < split.examples &&
             (data.reads_files() || rank - last_new <= enough_without_news);
             ++rank) {
            const std::size_t known = words.size();
            const Example example = data.bare_example(split, order(rank));
            add_text(example.context);
            for (const Question& question : example.questions) {
                add_text(question.prompt);
                add_text(question.scratchpad.value_or(""));
                add_label(question.answer);
                std::ranges::for_each(question.choices, add_label);
            }
            if (words.size() > known) last_new = rank;
        }
    }
    for (const auto* listed : {&lexicon.words, &lexicon.phrases}) {
        for (const std::string& word : *listed) words.erase(word);
    }
    lexicon.words.insert(lexicon.words.end(), words.begin(), words.end());
}

}  // namespace tomnn::host
