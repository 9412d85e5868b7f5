#pragma once

#include <algorithm>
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
    void end_row();
};

enum class Layout : std::uint8_t {
    trees,        ///< a row is a context, with a trie of its prompts
    chains,       ///< a row is one question
    every_token,  ///< chains with a read-out at each token
};

/// What follows a context. The last `targets` of its ids are predicted, each from those before it.
struct Branch {
    std::vector<std::int64_t> ids;
    std::size_t targets = 0;
};

struct Tree {
    std::vector<std::int64_t> context;
    std::vector<Branch> branches = {};
};

/// Whether these are targets along one sequence, as per_position() makes them.
bool is_one_sequence(std::span<const Question> questions);

/// Turns text into rows. It keeps its buffers from one example to the next.
class Packer {
  public:
    Packer(const Vocabulary& vocabulary, Layout layout)
        : vocabulary_(&vocabulary), layout_(layout) {}

    /// Appends the questions to `rows`, with one read-out after each, in the same order.
    void add(std::string_view context, std::span<const Question> questions, Rows& rows);
    /// The same with all that a model should write after each, and a read-out before each token of
    /// that.
    void add_answered(std::string_view context, std::span<const Question> questions, Rows& rows);
    /// Each branch must have a target.
    void add(const Tree& tree, Rows& rows);
    /// A branch for each prompt, with no targets.
    Tree tree_of(std::string_view context, std::span<const Question> questions);

  private:
    using Ids = std::span<const std::int64_t>;
    void clear();
    /// `finish` appends to paths_ what follows the prompt of that question.
    template <class Finish>
    void tokenize(std::string_view context, std::span<const Question> questions,
                  const Finish& finish);
    void end_path(std::size_t targets);
    Ids path(std::size_t number) const;
    /// Without its last token, which is only predicted.
    Ids input(std::size_t number) const { return path(number).first(path(number).size() - 1); }
    /// One row for all the questions, in any layout. False, with nothing added, unless they are
    /// one sequence with answers of one token, each of which follows a whole token.
    bool add_sequence(std::string_view context, std::span<const Question> questions, Rows& rows);
    void add_rows(Rows& rows);
    void add_row(std::span<const std::size_t> paths, Rows& rows);
    void add_tokens(std::span<const std::size_t> paths, Rows& rows);

    const Vocabulary* vocabulary_;
    Layout layout_;
    std::vector<std::int64_t> context_, paths_, trail_;
    std::vector<std::size_t> path_starts_, target_starts_, order_;
};

/// How much one forward pass of scoring takes. A question that exceeds these goes alone.
struct PassLimits {
    std::int64_t questions;
    std::int64_t tokens = 32768;

    /// Each read-out has a logit for every word, and a pass keeps 64 MiB of those.
    static std::int64_t readouts(std::int64_t vocabulary) {
        return std::max<std::int64_t>(1, (std::int64_t{1} << 24) / vocabulary);
    }
};

/// The tokens of some rows, as a model gets them.
class RowSizes {
  public:
    explicit RowSizes(bool padded) : padded_(padded) {}

    void add(std::int64_t length) {
        ++rows_;
        sum_ += length;
        longest_ = std::max(longest_, length);
    }
    std::int64_t tokens() const { return padded_ ? rows_ * longest_ : sum_; }

  private:
    bool padded_;
    std::int64_t rows_ = 0, sum_ = 0, longest_ = 0;
};

}  // namespace tomnn::host
