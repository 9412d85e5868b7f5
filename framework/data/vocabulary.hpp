#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/task.hpp"
#include "tomnn/words.hpp"

namespace tomnn::host {

/// What a model writes after a question.
enum class Answers : std::uint8_t {
    token,
    sequence,    ///< the answer's tokens, and the end mark
    scratchpad,  ///< a scratchpad and the answer mark, then the same
};

/// Text is words and single punctuation marks (see split_words). At each, the longest token that
/// ends on a boundary is taken, and a space in a token matches any run of white space.
class Vocabulary {
  public:
    static constexpr std::int64_t padding = 0;
    static constexpr std::int64_t unknown = 1;

    /// The tokens of a stored run, in the order of their ids.
    Vocabulary(std::vector<std::string> tokens, WordBreaks breaks,
               Answers answers = Answers::token);
    Vocabulary(const Lexicon& lexicon, bool phrases, WordBreaks breaks = WordBreaks::unicode,
               Answers answers = Answers::token);
    /// With tokens for digits in place of those for numbers. Answers must be sequences.
    Vocabulary in_digits() const;
    /// With the tokens of `earlier` first, at the ids that they have there.
    Vocabulary after(const Vocabulary& earlier) const;

    Answers answers() const { return answers_; }
    bool sequences() const { return answers_ != Answers::token; }
    /// No text gives these two. Each is -1 where it is not used.
    std::int64_t end_mark() const { return end_mark_; }
    std::int64_t answer_mark() const { return answer_mark_; }

    /// Whether a line break is a token, and not a space.
    bool keeps_lines() const { return line_break_ >= 0; }
    /// Whether a number is a token for each digit: "51" is "5" and "##1".
    bool splits_numbers() const { return !later_digits_.empty(); }
    /// Whether every token is in that normal form, so that text should be brought into it.
    bool is_nfc() const;
    WordBreaks breaks() const { return breaks_; }
    const std::vector<std::string>& tokens() const { return tokens_; }
    std::int64_t size() const { return std::ssize(tokens_); }

    /// Appends the ids of `text`, and any unknown words to `unknown_words`. Returns false if a
    /// longer token could have run on into text that follows after a space.
    bool encode(std::string_view text, std::vector<std::int64_t>& ids,
                std::vector<std::string_view>* unknown_words = nullptr) const;
    /// The id of `text` if it is exactly one token, and otherwise `unknown`.
    std::int64_t id(std::string_view text) const;
    /// Appends what stands for `answer`: its id() or, for sequences, the ids of its text.
    void encode_answer(std::string_view answer, std::vector<std::int64_t>& ids) const;
    /// Text that gives these ids, with no space before a mark that closes.
    std::string decode(std::span<const std::int64_t> ids) const;

  private:
    struct Candidate {
        std::uint64_t first_word;  // its hash
        std::int64_t id;
        bool ends_in_word;
    };
    struct Match {
        std::int64_t id;
        std::size_t length;
    };
    Match match(std::string_view text, bool& complete) const;

    std::vector<std::string> tokens_;
    WordBreaks breaks_;
    Answers answers_;
    std::int64_t end_mark_ = -1, answer_mark_ = -1, line_break_ = -1;
    std::vector<std::int64_t> later_digits_;  // the ids of "##0" to "##9"
    // A hash table by first word: bucket b is candidates_[starts_[b]] onwards, longest first.
    std::vector<Candidate> candidates_;
    std::vector<std::uint32_t> starts_;
    int shift_ = 0;
};

}  // namespace tomnn::host
