// Multi-query associative recall, of Arora and others, "Zoology": "3 9 1 7 1 0 3 0" -> 7, then 9.

#include <cmath>

#include "../sequence_task.hpp"

namespace {

using namespace tomnn;
using namespace tomnn::tasks;

class Mqar : public SequenceTask {
  public:
    static Options options() {
        return {Option::integer("vocabulary", 8192,
                                "Keys come from its lower half, and values from its upper half.")
                    .range(4, 1 << 20),
                Option::integer("length", 64, "Tokens in a sequence: at least four for each pair.")
                    .range(4, longest),
                Option::integer("pairs", 4, "Key-value pairs in a sequence. Each is asked once.")
                    .range(1, 1024),
                Option::text("filler", "zero", "What stands between the queries: 0, or any token.")
                    .one_of({"zero", "random"}),
                Option::integers("test_scales", {2},
                                 "Each gives a split test_x with that many times the length and "
                                 "the pairs, as far as there are keys.")
                    .range(2, 1024),
                examples_option()};
    }

    explicit Mqar(const TaskSetup& setup)
        : SequenceTask(setup, "mqar", "vocabulary"),
          vocabulary_(settings.integer("vocabulary")),
          length_(settings.integer("length")),
          pairs_(settings.integer("pairs")),
          random_filler_(settings.text("filler") == "random") {
        if (length_ % 2 != 0 || length_ < 4 * pairs_) {
            settings.reject("length", fmt::format("must be even, and at least {} for {} pairs",
                                                  4 * pairs_, pairs_));
        }
        if (pairs_ > keys()) {
            settings.reject("vocabulary", fmt::format("has {} keys; {} pairs need at least {}",
                                                      keys(), pairs_, 2 * pairs_ + 2));
        }
        set_numbers_as_words(vocabulary_);
        set_choices(vocabulary_ / 2, vocabulary_);
        add("train", Role::train, 1);
        add("validation", Role::validation, 1);
        add("test", Role::test, 1);
        for (const std::int64_t scale : settings.integers("test_scales"))
            add(fmt::format("test_x{}", scale), Role::test, scale);
    }

  private:
    std::int64_t keys() const { return vocabulary_ / 2 - 1; }

    void add(const std::string& name, Role role, std::int64_t scale) {
        const std::int64_t length = scaled_length(length_, scale);
        const std::int64_t pairs = std::min(scale * pairs_, keys());
        Split& split =
            add_split({name, role, settings.integer("examples"), pairs}, length, "test_scales");
        if (role == Role::test) {
            split.note = {fmt::format("{} pairs", pairs),
                          fmt::format("{} pairs in {} tokens; training has {} in {}.", pairs,
                                      length, pairs_, length_),
                          "Tests", "pairs", static_cast<double>(pairs)};
        }
        while (std::ssize(slot_weights_) < length / 2) {
            const double weight = std::pow(static_cast<double>(slot_weights_.size() + 1), -0.99);
            slot_weights_.push_back(weight + (slot_weights_.empty() ? 0 : slot_weights_.back()));
        }
    }

    Sequence draw(const Split& split, Random& random) const override {
        const std::int64_t length = size_of(split), pairs = split.questions_per_example;
        const std::vector<int> asked = draw_different(pairs, 1, vocabulary_ / 2, random);
        const std::vector<int> values = draw_different(pairs, vocabulary_ / 2, vocabulary_, random);
        Sequence sequence;
        for (std::int64_t pair = 0; pair < pairs; ++pair) {
            sequence.add(asked[pair]);
            sequence.add(values[pair]);
        }
        while (sequence.size() < length)
            sequence.add(random_filler_ ? static_cast<int>(random.below(vocabulary_)) : 0);

        const auto slots = std::span(slot_weights_).first(length / 2 - pairs);
        for (std::int64_t pair = 0; pair < pairs;) {
            const auto slot = std::ranges::lower_bound(slots, random.uniform() * slots.back());
            const std::int64_t position = 2 * (pairs + (slot - slots.begin()));
            if (sequence.targets[position] != Sequence::no_target) continue;
            sequence.tokens[position] = asked[pair];
            sequence.targets[position] = values[pair++];
        }
        return sequence;
    }

    /// Early keys tend to be asked early, so the order of the values is a guide to the answers.
    void describe(const Split& split, const Sequence& sequence, std::int64_t position,
                  Question& question) const override {
        std::vector<std::string> values(split.questions_per_example);
        for (std::size_t pair = 0; pair < values.size(); ++pair)
            values[pair] = word(sequence.tokens[2 * pair + 1]);
        const auto earlier =
            position - std::count(sequence.targets.begin(), sequence.targets.begin() + position,
                                  Sequence::no_target);
        question.baselines = {{"first_value", values.front()},
                              {"last_value", values.back()},
                              {"values_in_order", values[earlier]}};
        question.rules = {{"any_value", std::move(values)}};
    }

    std::int64_t vocabulary_, length_, pairs_;
    bool random_filler_;
    std::vector<double> slot_weights_;  // summed up to each slot
};

}  // namespace

TOMNN_TASK(Mqar, "mqar", "Multi-query associative recall: give the value of each repeated key")
