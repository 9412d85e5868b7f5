#pragma once

// Finds the words in test questions that training never showed.

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/vocabulary.hpp"

namespace tomnn::host {

/// Token ids that the training split does not use.
struct Coverage {
    std::vector<std::int64_t> untrained;  ///< in no text and no answer
    std::vector<std::int64_t> unoffered;  ///< and not even among any choices

    /// Less what an earlier training used of the first `its_tokens`.
    Coverage after(const Coverage& earlier, std::int64_t its_tokens) const;
};

/// A generated split of over 100,000 examples is sampled until 4,096 in a row bring no new token.
Coverage coverage_of(const Dataset& data, const Vocabulary& vocabulary);

using WordCounts = std::map<std::string, std::int64_t>;
/// The commonest of them with their counts, for a message.
std::string commonest_words(const WordCounts& counts);

class UnseenWords {
  public:
    /// For a model to which no word is new.
    UnseenWords() = default;
    /// For `intended`, see Lexicon::test_words.
    UnseenWords(const Vocabulary& vocabulary, const std::vector<std::int64_t>& untrained,
                std::vector<std::string> intended = {});

    void add(const Example& example);
    /// For each word, the number of questions whose context, prompt or answer has it.
    const WordCounts& counts() const { return counts_; }
    /// One line on the commonest that are not intended, to follow a split's name; empty if none.
    std::string summary() const;

  private:
    void collect(std::string_view text, std::vector<std::string_view>& words);

    const Vocabulary* vocabulary_ = nullptr;
    std::vector<bool> untrained_;
    std::vector<std::int64_t> ids_;
    std::vector<std::string> intended_;
    WordCounts counts_;
    std::int64_t questions_ = 0, affected_ = 0;
};

}  // namespace tomnn::host
