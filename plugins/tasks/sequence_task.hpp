#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tomnn/plugin.hpp"

namespace tomnn::tasks {

/// Its tokens and targets are numbers of words.
struct Sequence {
    static constexpr int no_target = -1;
    std::vector<int> tokens, targets;

    void add(int token, int target = no_target) {
        tokens.push_back(token);
        targets.push_back(target);
    }
    std::int64_t size() const { return std::ssize(tokens); }
};

/// A task of random sequences with a target at some positions. A hash of its tokens gives each
/// sequence to tests, to validation or to training, whatever the seed, so no two of them share one.
class SequenceTask : public Task {
  public:
    static constexpr int longest = 16000;

    std::vector<Split> splits() const override { return splits_; }
    Lexicon lexicon() const override { return {words_}; }
    bool fair_when_spread() const override { return true; }

    Example bare_example(const Split& split, std::int64_t index) const override {
        return example_of(split, sequence_of(split, index));
    }

    Example example(const Split& split, std::int64_t index) const override {
        const Sequence sequence = sequence_of(split, index);
        Example example = example_of(split, sequence);
        auto question = example.questions.begin();
        for (std::int64_t position = 0; position < sequence.size(); ++position) {
            if (sequence.targets[position] == Sequence::no_target) continue;
            question->tags = {{"position", position}, {"length", sequence.size()}};
            describe(split, sequence, position, *question++);
        }
        return example;
    }

  protected:
    /// `size_option` is the one to raise where there are too few sequences to divide.
    SequenceTask(const TaskSetup& setup, const char* name, const char* size_option)
        : settings(setup.settings),
          random_(Random(setup.seed).stream(name)),
          size_option_(size_option) {}

    virtual Sequence draw(const Split& split, Random& random) const = 0;
    /// Adds the shortcuts of the question at `position`, and any further tags.
    virtual void describe(const Split& split, const Sequence& sequence, std::int64_t position,
                          Question& question) const = 0;
    /// Whether every target of the split is among the choices.
    virtual bool has_choices(const Split& /*split*/) const { return true; }

    void set_words(std::vector<std::string> words) { words_ = std::move(words); }
    /// "0", "1" and so on.
    void set_numbers_as_words(std::int64_t count) {
        for (std::int64_t number = 0; number < count; ++number)
            words_.push_back(std::to_string(number));
    }
    /// The words from `first` up to `end`. Every question has a copy, so if they are many, the
    /// answer is the model's best token instead.
    void set_choices(std::int64_t first, std::int64_t end) {
        constexpr std::int64_t most = 32;
        if (end - first <= most) choices_.assign(words_.begin() + first, words_.begin() + end);
    }
    const std::string& word(int number) const { return words_[number]; }

    /// `size` is whatever sets the split apart, and `option` gave it.
    Split& add_split(Split split, std::int64_t size, const char* option) {
        if (!sizes_.emplace(split.name, size).second)
            settings.reject(option, "lists a number twice");
        return splits_.emplace_back(std::move(split));
    }
    std::int64_t size_of(const Split& split) const { return sizes_.at(split.name); }

    /// For one of the option test_scales, which it rejects if that is too long.
    std::int64_t scaled_length(std::int64_t length, std::int64_t scale) const {
        if (scale * length <= longest) return scale * length;
        settings.reject(
            "test_scales",
            fmt::format("gives {} tokens, more than the limit of {}; lower it, or set it to []",
                        scale * length, longest));
    }

    Sequence sequence_of(const Split& split, std::int64_t index) const {
        constexpr int most_draws = 10000;
        Random random = random_.stream(split.name).stream(index);
        for (int count = 0; count < most_draws; ++count) {
            Sequence sequence = draw(split, random);
            if (role_of(sequence) == split.role) return sequence;
        }
        settings.reject(
            size_option_,
            fmt::format("gives too few different sequences to keep some for {}; raise it",
                        split.name));
    }

    const Settings& settings;

  private:
    static Role role_of(const Sequence& sequence) {
        std::uint64_t hash = 0;
        for (const int token : sequence.tokens) hash = Random::scramble(hash + 1 + token);
        if (hash % 8 > 1) return Role::train;
        return hash % 8 == 0 ? Role::test : Role::validation;
    }

    Example example_of(const Split& split, const Sequence& sequence) const {
        const std::vector<std::string> no_choices;
        const std::vector<std::string>& choices = has_choices(split) ? choices_ : no_choices;
        Example example;
        example.questions.reserve(split.questions_per_example);
        for (std::int64_t position = 0; position < sequence.size(); ++position) {
            example.context.append(position > 0 ? " " : "").append(word(sequence.tokens[position]));
            if (sequence.targets[position] == Sequence::no_target) continue;
            example.questions.push_back({.prompt = "",
                                         .answer = word(sequence.targets[position]),
                                         .choices = choices,
                                         .after = example.context.size()});
        }
        return example;
    }

    Random random_;
    const char* size_option_;
    std::vector<std::string> words_, choices_;
    std::vector<Split> splits_;
    std::map<std::string, std::int64_t> sizes_;
};

inline Option examples_option() {
    return Option::integer("examples", 1000000, "Sequences in each split.").range(1, 1e12);
}

/// "a", "b" and so on.
inline std::vector<std::string> first_letters(int count) {
    std::vector<std::string> letters(count);
    for (int letter = 0; letter < count; ++letter)
        letters[letter] = static_cast<char>('a' + letter);
    return letters;
}

/// For a split test_l of sequences of that length.
inline SplitNote length_note(std::int64_t length, const std::string& trained) {
    return {fmt::format("Length {}", length),
            fmt::format("Sequences of length {}; those of training have {}.", length, trained),
            "Tests", "length", static_cast<double>(length)};
}

/// `count` different numbers from `first` up to `end`, in a random order.
inline std::vector<int> draw_different(std::int64_t count, std::int64_t first, std::int64_t end,
                                       Random& random) {
    std::vector<int> numbers;
    while (std::ssize(numbers) < count) {
        const auto number = static_cast<int>(first + random.below(end - first));
        if (std::ranges::find(numbers, number) == numbers.end()) numbers.push_back(number);
    }
    return numbers;
}

}  // namespace tomnn::tasks
