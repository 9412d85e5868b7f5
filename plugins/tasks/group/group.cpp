// The word problem of a finite group, the usual test of state tracking: the target at each position
// is the product of all elements so far.

#include "../sequence_task.hpp"
#include "groups.hpp"

namespace {

using namespace tomnn;
using namespace tomnn::tasks;

group::Group group_in(const Settings& settings) {
    if (auto found = group::group_named(settings.text("group"))) return *std::move(found);
    settings.reject("group",
                    fmt::format("is no group of up to {0} elements that tomnn knows; use S2 to S6, "
                                "A3 to A6, Z2 to Z{0}, or a product such as \"A4xZ5\"",
                                group::Group::largest));
}

class GroupWords : public SequenceTask {
  public:
    static Options options() {
        return {Option::text("group", "S3",
                             "A symmetric, alternating or cyclic group, such as S5, A5 or Z60, or "
                             "a product such as A4xZ5."),
                Option::integer("train_length", 32, "Elements in a training sequence.")
                    .range(1, longest),
                Option::integers("test_lengths", {32, 128},
                                 "Each gives a split test_l of sequences of that length.")
                    .range(1, longest),
                examples_option()};
    }

    explicit GroupWords(const TaskSetup& setup)
        : SequenceTask(setup, "group", "train_length"),
          group_(group_in(settings)),
          trained_(settings.integer("train_length")) {
        set_words(group_.names);
        set_choices(0, group_.size());
        const auto add = [&](const std::string& name, Role role, std::int64_t length) -> Split& {
            return add_split({name, role, settings.integer("examples"), length}, length,
                             "test_lengths");
        };
        add("train", Role::train, trained_);
        add("validation", Role::validation, trained_);
        for (const std::int64_t length : settings.integers("test_lengths")) {
            add(fmt::format("test_l{}", length), Role::test, length).note =
                length_note(length, std::to_string(trained_));
        }
    }

  private:
    Sequence draw(const Split& split, Random& random) const override {
        Sequence sequence;
        for (int product = 0; sequence.size() < size_of(split);) {
            const auto element = static_cast<int>(random.below(group_.size()));
            product = group_.product(product, element);
            sequence.add(element, product);
        }
        return sequence;
    }

    /// Counting the elements is enough where they commute, and gives a permutation's sign.
    void describe(const Split& /*split*/, const Sequence& sequence, std::int64_t position,
                  Question& question) const override {
        std::vector<int> read(sequence.tokens.begin(), sequence.tokens.begin() + position + 1);
        const auto product_of = [&](std::span<const int> elements) {
            int product = 0;
            for (const int element : elements) product = group_.product(product, element);
            return word(product);
        };
        question.tags.emplace_back("reach", position < trained_ ? "trained" : "beyond");
        question.baselines = {
            {"last_element", word(read.back())},
            {"last_four", product_of(std::span(read).last(std::min<std::size_t>(4, read.size())))}};
        if (commutes_) return;
        std::ranges::sort(read);
        question.baselines.emplace_back("order_ignored", product_of(read));
    }

    bool is_commutative() const {
        for (int left = 0; left < group_.size(); ++left) {
            for (int right = 0; right < left; ++right) {
                if (group_.product(left, right) != group_.product(right, left)) return false;
            }
        }
        return true;
    }

    group::Group group_;
    std::int64_t trained_;
    bool commutes_ = is_commutative();
};

}  // namespace

TOMNN_TASK(GroupWords, "group", "Track the running product of a group's elements")
