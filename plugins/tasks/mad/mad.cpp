// Five tasks of Poli and others, "Mechanistic Design and Scaling of Hybrid Architectures".

#include "kinds.hpp"

namespace {

using namespace tomnn;
using namespace tomnn::tasks;

class Mad : public SequenceTask {
  public:
    static Options options() {
        std::vector<std::string> names;
        for (const auto& [name, base] : mad::kinds()) names.push_back(name);
        return {
            Option::text("kind", "recall", "Which of MAD's tasks it is.").one_of(names),
            Option::integer("vocabulary", 0, "Different tokens; 0 for the kind's base setting.")
                .range(0, 1 << 20),
            Option::integer("length", 0, "Tokens in a sequence; 0 for the kind's base setting.")
                .range(0, longest),
            Option::integer("examples", 0, "Training sequences; 0 for the kind's base setting.")
                .range(0, 1e12),
            Option::integers("test_scales", {2},
                             "Each gives a split test_x with that many times the length.")
                .range(2, 1024),
            Option::number("noise", 0.2, "In noisy_recall, the chance that noise replaces a pair.")
                .range(0, 1),
            Option::integer("longest_run", 3, "In fuzzy_recall, the most tokens of a key or value.")
                .range(1, 16),
            Option::integer("copied", 16, "In selective_copy, how many tokens are due.")
                .range(1, 4096)};
    }

    explicit Mad(const TaskSetup& setup) : SequenceTask(setup, "mad", "length") {
        const mad::Base& base = mad::kinds().at(settings.text("kind"));
        const auto given_or = [&](const char* name, std::int64_t usual) {
            return settings.integer(name) > 0 ? settings.integer(name) : usual;
        };
        const auto vocabulary = static_cast<int>(given_or("vocabulary", base.vocabulary));
        kind_ = base.make(vocabulary, settings, Random(setup.seed).stream("mad's values"));
        set_numbers_as_words(vocabulary);
        set_choices(kind_->first_answer, kind_->end_of_answers);

        const std::int64_t length = given_or("length", base.length);
        if (length < kind_->shortest || (kind_->in_pairs && length % 2 != 0)) {
            settings.reject("length",
                            fmt::format("must be {}at least {} here",
                                        kind_->in_pairs ? "even, and " : "", kind_->shortest));
        }
        constexpr std::int64_t test_examples = 1280;
        add("train", Role::train, given_or("examples", base.examples), length);
        add("validation", Role::validation, test_examples, length);
        add("test", Role::test, test_examples, length).note =
            length_note(length, std::to_string(length));
        for (const std::int64_t scale : settings.integers("test_scales")) {
            const std::int64_t longer = scaled_length(length, scale);
            add(fmt::format("test_x{}", scale), Role::test, test_examples, longer).note =
                length_note(longer, std::to_string(length));
        }
    }

  private:
    Split& add(const std::string& name, Role role, std::int64_t examples, std::int64_t length) {
        Split& split = add_split({name, role, examples}, length, "test_scales");
        split.uneven = role != Role::train && kind_->trains_on_every_token;
        // Where the number of targets varies, this is its mean.
        constexpr std::int64_t samples = 32;
        std::int64_t targets = 0;
        Random random(0);
        for (std::int64_t sample = 0; sample < samples; ++sample) {
            const Sequence sequence = draw(split, random);
            targets += sequence.size() - std::ranges::count(sequence.targets, Sequence::no_target);
        }
        split.questions_per_example = targets / samples;
        return split;
    }

    bool has_choices(const Split& split) const override {
        return split.role != Role::train || !kind_->trains_on_every_token;
    }

    Sequence draw(const Split& split, Random& random) const override {
        return kind_->draw(size_of(split), split.role == Role::train, random);
    }

    void describe(const Split& /*split*/, const Sequence& sequence, std::int64_t position,
                  Question& question) const override {
        for (const auto& [name, tokens] : kind_->shortcuts(sequence, position)) {
            Rule& rule = question.rules.emplace_back(Rule{name, {}});
            for (const int token : tokens) rule.answers.push_back(word(token));
        }
    }

    std::unique_ptr<mad::Kind> kind_;
};

}  // namespace

TOMNN_TASK(Mad, "mad", "MAD's recall, noisy and fuzzy recall, selective copying and memorisation")
