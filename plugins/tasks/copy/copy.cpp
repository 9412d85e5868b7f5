// Copying, of Jelassi and others, "Repeat After Me": "$ a c b |" -> "a c b ."

#include "../sequence_task.hpp"

namespace {

using namespace tomnn;
using namespace tomnn::tasks;

class Copy : public SequenceTask {
  public:
    static Options options() {
        constexpr int most = longest / 2 - 2;
        return {Option::integer("shortest", 20, "The fewest letters of a training string.")
                    .range(1, most),
                Option::integer("train_length", 50, "The most letters of a training string.")
                    .range(1, most),
                Option::integers("test_lengths", {50, 100},
                                 "Each gives a split test_l of strings of that length.")
                    .range(1, most),
                Option::integer("letters", 26, "The size of the alphabet.").range(2, 26),
                examples_option()};
    }

    explicit Copy(const TaskSetup& setup)
        : SequenceTask(setup, "copy", "train_length"),
          letters_(static_cast<int>(settings.integer("letters"))),
          shortest_(settings.integer("shortest")),
          written_(setup.sequences) {
        const std::int64_t most = settings.integer("train_length");
        if (shortest_ > most) {
            settings.reject("shortest",
                            fmt::format("is more than task.train_length = {}; lower it", most));
        }
        std::vector<std::string> words = first_letters(letters_);
        words.insert(words.end(), {".", "$", "|"});
        set_words(std::move(words));
        set_choices(0, end_mark() + 1);

        const auto add = [&](const std::string& name, Role role, std::int64_t least,
                             std::int64_t length) -> Split& {
            return add_split({.name = name,
                              .role = role,
                              .examples = settings.integer("examples"),
                              .questions_per_example = written_ ? 1 : (least + length) / 2 + 1,
                              .uneven = !written_ && least < length},
                             length, "test_lengths");
        };
        add("train", Role::train, shortest_, most);
        add("validation", Role::validation, shortest_, most);
        for (const std::int64_t length : settings.integers("test_lengths")) {
            add(fmt::format("test_l{}", length), Role::test, length, length).note =
                length_note(length, fmt::format("{} to {}", shortest_, most));
        }
    }

    Example bare_example(const Split& split, std::int64_t index) const override {
        return written_ ? to_write(split, index) : SequenceTask::bare_example(split, index);
    }
    Example example(const Split& split, std::int64_t index) const override {
        return written_ ? to_write(split, index) : SequenceTask::example(split, index);
    }

  private:
    int end_mark() const { return letters_; }
    int start_mark() const { return letters_ + 1; }
    int separator() const { return letters_ + 2; }
    static std::int64_t letters_in(const Sequence& sequence) { return sequence.size() / 2 - 1; }

    Sequence draw(const Split& split, Random& random) const override {
        const std::int64_t length = split.role == Role::test
                                        ? size_of(split)
                                        : shortest_ + random.below(size_of(split) - shortest_ + 1);
        Sequence sequence;
        sequence.add(start_mark());
        while (sequence.size() <= length) sequence.add(static_cast<int>(random.below(letters_)));
        sequence.add(separator());
        for (std::int64_t at = 1; at <= length; ++at) {
            sequence.targets.back() = sequence.tokens[at];
            sequence.add(sequence.tokens[at]);
        }
        sequence.targets.back() = end_mark();
        return sequence;
    }

    /// Looking up the last letter alone fails wherever a letter occurs twice.
    void describe(const Split& /*split*/, const Sequence& sequence, std::int64_t position,
                  Question& question) const override {
        const auto string = std::span(sequence.tokens).subspan(1, letters_in(sequence));
        const int last = sequence.tokens[position];
        Rule follower{"follower_of_last_letter", {}};
        if (last == separator()) follower.answers.push_back(word(string[0]));
        for (std::size_t at = 0; at < string.size(); ++at) {
            if (string[at] != last) continue;
            follower.answers.push_back(word(at + 1 < string.size() ? string[at + 1] : end_mark()));
        }
        question.baselines = {{"first_letter", word(string[0])}};
        question.rules = {std::move(follower)};
    }

    /// One question, whose answer is the whole copy. The host adds its own end mark.
    Example to_write(const Split& split, std::int64_t index) const {
        const Sequence sequence = sequence_of(split, index);
        std::string string;
        for (const int letter : std::span(sequence.tokens).subspan(1, letters_in(sequence)))
            string.append(string.empty() ? "" : " ").append(word(letter));
        return {"$ " + string,
                {{.prompt = "|",
                  .answer = string,
                  .choices = {},
                  .tags = {{"length", letters_in(sequence)}},
                  .baselines = {{"reversed", {string.rbegin(), string.rend()}}}}}};
    }

    int letters_;
    std::int64_t shortest_;
    bool written_;
};

}  // namespace

TOMNN_TASK(Copy, "copy", "Repeat a string of letters, and then longer ones")
