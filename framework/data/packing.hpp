#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/vocabulary.hpp"

namespace tomnn::host {

inline constexpr std::int64_t max_input_tokens = 16384;

/// Rows of tokens, end to end. The members are those of nn::Batch.
struct Rows {
    std::vector<std::int64_t> tokens, positions, previous, ends;
    std::vector<std::int64_t> row_starts{0}, readout_starts{0};
    std::vector<std::int64_t> readouts;
    std::vector<std::int64_t> targets;  ///< the token to predict at each read-out
    bool branched = false;

    void clear();
};

enum class Layout : std::uint8_t {
    trees,        ///< a row is a context, with a trie of its prompts
    chains,       ///< a row is one question
    every_token,  ///< chains with a read-out at each token
};

/// Turns text into rows. It keeps its buffers from one example to the next.
class Packer {
  public:
    Packer(const Vocabulary& vocabulary, Layout layout)
        : vocabulary_(&vocabulary), layout_(layout) {}

    /// Appends the questions to `rows`, their read-outs in the same order.
    void add(std::string_view context, std::span<const Question> questions, Rows& rows);

  private:
    using Ids = std::span<const std::int64_t>;
    void tokenize(std::string_view context, std::span<const Question> questions);
    Ids prompt(std::size_t question) const;
    void add_row(std::span<const std::size_t> questions, Rows& rows);

    const Vocabulary* vocabulary_;
    Layout layout_;
    std::vector<std::int64_t> context_, prompts_, answers_, path_;
    std::vector<std::size_t> prompt_starts_, order_;
};

}  // namespace tomnn::host
