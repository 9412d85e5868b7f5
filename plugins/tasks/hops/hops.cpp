// The k-hop induction heads of Sanford and others, "Transformers, parallel computation, and
// logarithmic depth". A hop goes to just after the last earlier place of the same letter.

#include "../sequence_task.hpp"

namespace {

using namespace tomnn;
using namespace tomnn::tasks;

class Hops : public SequenceTask {
  public:
    static Options options() {
        constexpr int most_hops = 1024;
        return {Option::integer("length", 98, "Letters after the token that gives k.")
                    .range(2, longest),
                Option::integer("letters", 4, "The size of the alphabet.").range(3, 26),
                Option::integer("train_hops", 16, "In training, k is from 0 to this.")
                    .range(1, most_hops),
                Option::integers("test_hops", {1, 2, 4, 8, 16},
                                 "Each gives a split test_h with that k, up to train_hops.")
                    .range(0, most_hops),
                Option::integers("test_lengths", {196},
                                 "Each gives a split test_l of that length, with every k.")
                    .range(2, longest),
                examples_option()};
    }

    explicit Hops(const TaskSetup& setup)
        : SequenceTask(setup, "hops", "length"),
          letters_(static_cast<int>(settings.integer("letters"))),
          most_hops_(settings.integer("train_hops")) {
        std::vector<std::string> words = first_letters(letters_);
        words.emplace_back("null");
        for (std::int64_t hops = 0; hops <= most_hops_; ++hops)
            words.push_back(std::to_string(hops));
        set_words(std::move(words));
        set_choices(0, null() + 1);

        const std::int64_t length = settings.integer("length");
        const std::int64_t examples = settings.integer("examples");
        add_split({"train", Role::train, examples, length}, any_count, "length");
        add_split({"validation", Role::validation, examples, length}, any_count, "length");
        for (const std::int64_t hops : settings.integers("test_hops")) {
            if (hops > most_hops_) {
                settings.reject("test_hops",
                                fmt::format("has {}, whose token training never shows; keep to "
                                            "task.train_hops = {}, or raise that",
                                            hops, most_hops_));
            }
            add_split({fmt::format("test_h{}", hops), Role::test, examples, length}, hops,
                      "test_hops")
                .note = {fmt::format("{} hop{}", hops, hops == 1 ? "" : "s"),
                         fmt::format("Strings whose k is {}.", hops), "Tests", "hops",
                         static_cast<double>(hops)};
        }
        for (const std::int64_t other : settings.integers("test_lengths")) {
            Split& split = add_split({fmt::format("test_l{}", other), Role::test, examples, other},
                                     any_count, "test_lengths");
            split.note = length_note(other, std::to_string(length));
            split.note.family = "Lengths";
        }
    }

  private:
    static constexpr std::int64_t any_count = -1;
    int null() const { return letters_; }
    int hops_in(const Sequence& sequence) const { return sequence.tokens[0] - null() - 1; }

    Sequence draw(const Split& split, Random& random) const override {
        const std::int64_t hops =
            size_of(split) == any_count ? random.below(most_hops_ + 1) : size_of(split);
        Sequence sequence;
        sequence.add(null() + 1 + static_cast<int>(hops));
        // Position 0 has no letter, and stands for a hop that finds none.
        std::vector<std::int64_t> hop_from{0}, after_last(letters_);
        auto letter = static_cast<int>(random.below(letters_));
        for (std::int64_t position = 1; position <= split.questions_per_example; ++position) {
            letter = (letter + 1 + static_cast<int>(random.below(letters_ - 1))) % letters_;
            sequence.add(letter);
            hop_from.push_back(std::exchange(after_last[letter], position + 1));
            std::int64_t end = position;
            for (std::int64_t hop = 0; hop < hops && end > 0; ++hop) end = hop_from[end];
            sequence.targets.back() = end > 0 ? sequence.tokens[end] : null();
        }
        return sequence;
    }

    void describe(const Split& /*split*/, const Sequence& sequence, std::int64_t position,
                  Question& question) const override {
        const bool is_null = sequence.targets[position] == null();
        question.tags.emplace_back("hops", std::int64_t{hops_in(sequence)});
        question.tags.emplace_back("target", is_null ? "null" : "letter");
        const int own = sequence.tokens[position];
        // A hop goes back about as far as there are letters, less one.
        const bool early = position <= std::int64_t{hops_in(sequence)} * (letters_ - 1) + 1;
        question.baselines = {
            {"same_letter", word(own)},
            {"letter_before", word(position > 1 ? sequence.tokens[position - 1] : null())},
            {"null_then_same_letter", word(early ? null() : own)}};
        Rule guess{"null_then_any_other", {}};
        for (int letter = 0; letter < letters_ && !early; ++letter) {
            if (letter != own) guess.answers.push_back(word(letter));
        }
        if (early) guess.answers = {word(null())};
        question.rules = {std::move(guess)};
    }

    int letters_;
    std::int64_t most_hops_;
};

}  // namespace

TOMNN_TASK(Hops, "hops", "Follow k hops of an induction head back through a string")
