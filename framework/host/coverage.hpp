#pragma once

// Finds the words in test questions that training never showed.

#include <map>
#include <string>
#include <vector>

#include "host/data.hpp"
#include "host/vocabulary.hpp"

namespace tomnn::host {

/// The ids that the training split does not use. A split of over 100,000 examples is sampled
/// until 4,096 in a row bring no new token.
std::vector<std::int64_t> untrained_tokens(const Data& data, const Vocabulary& vocabulary);

/// A warning for each test split in a sample of which there are such words.
std::vector<std::string> unseen_word_warnings(const Data& data, const Vocabulary& vocabulary);

class UnseenWords {
  public:
    UnseenWords(const Vocabulary& vocabulary, const std::vector<std::int64_t>& untrained);

    void add(const Example& example);
    /// For each word, the number of questions whose context, prompt or answer has it.
    const std::map<std::string, std::int64_t>& counts() const { return counts_; }
    /// One line on the commonest, to follow a split's name; empty if there are none.
    std::string summary() const;

  private:
    void collect(std::string_view text, std::vector<std::string_view>& words);

    const Vocabulary* vocabulary_;
    std::vector<bool> untrained_;
    std::vector<std::int64_t> ids_;
    std::map<std::string, std::int64_t> counts_;
    std::int64_t questions_ = 0, affected_ = 0;
};

}  // namespace tomnn::host
