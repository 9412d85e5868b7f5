// Key-value recall: "k3 v1, k7 v4, k2 v1. The value of k7" -> "v4".

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "../data_version.hpp"
#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

class Recall : public Task {
  public:
    static Options options() {
        return {
            Option::integer("pairs", 4, "Key-value pairs in a training context.").range(1, 1024),
            Option::integers("test_pairs", {4, 8},
                             "Each gives a split test_p with that many pairs.")
                .range(1, 1024),
            Option::integer("keys", 16, "How many different keys there are.").range(8, 65536),
            Option::integer("values", 8,
                            "How many different values there are. They are the choices.")
                .range(2, 1024),
            Option::integer("examples", 1000000, "Contexts in each split.").range(1, 1e12),
            Option::integer("questions_per_scene", 1,
                            "At most this many keys are asked of a context.")
                .range(1, 1024)};
    }

    explicit Recall(const TaskSetup& setup)
        : random_(Random(setup.seed).stream("recall")),
          keys_(setup.settings.integer("keys")),
          data_version_(data_version(setup)) {
        const Settings& settings = setup.settings;
        for (std::int64_t value = 0; value < settings.integer("values"); ++value) {
            values_.push_back(fmt::format("v{}", value));
        }
        const auto add = [&](const std::string& name, Role role, const char* key,
                             std::int64_t pairs) {
            if (pairs > keys_) {
                settings.reject(key, fmt::format("needs {} different keys; raise task.keys from {}",
                                                 pairs, keys_));
            }
            if (!pairs_.emplace(name, pairs).second) settings.reject(key, "lists a number twice");
            splits_.push_back({name, role, settings.integer("examples"),
                               std::min(pairs, settings.integer("questions_per_scene"))});
        };
        add("train", Role::train, "pairs", settings.integer("pairs"));
        add("validation", Role::validation, "pairs", settings.integer("pairs"));
        for (const std::int64_t pairs : settings.integers("test_pairs")) {
            add(fmt::format("test_p{}", pairs), Role::test, "test_pairs", pairs);
            splits_.back().note = {fmt::format("{} pairs", pairs),
                                   fmt::format("Contexts with {} pairs; those of training have {}.",
                                               pairs, pairs_.at("train")),
                                   "Tests", "pairs", static_cast<double>(pairs)};
        }
    }

    std::vector<Split> splits() const override { return splits_; }
    bool fair_when_spread() const override { return true; }

    Lexicon lexicon() const override {
        Lexicon lexicon{values_, {",", ".", "The value of"}};
        for (std::int64_t key = 0; key < keys_; ++key) {
            lexicon.words.push_back(fmt::format("k{}", key));
        }
        return lexicon;
    }

    Example example(const Split& split, std::int64_t index) const override {
        Random random = random_.stream(split.name).stream(index);
        Table table;
        while (table.empty() || role_of(table) != split.role) {
            table = draw(pairs_.at(split.name), random);
        }

        Example example;
        for (const auto& [key, value] : table) {
            example.context +=
                fmt::format("{}k{} {}", example.context.empty() ? "" : ", ", key, values_[value]);
        }
        example.context += '.';
        const std::vector<std::int64_t> asked = order_of_asking(split, std::ssize(table), random);
        const std::string& commonest = values_[commonest_value(table)];
        for (std::int64_t number = 0; number < split.questions_per_example; ++number) {
            const std::int64_t place = asked[number];
            example.questions.push_back({fmt::format("The value of k{}", table[place].first),
                                         values_[table[place].second],
                                         values_,
                                         {{"place", place}},
                                         {{"first_value", values_[table.front().second]},
                                          {"last_value", values_[table.back().second]},
                                          {"commonest_value", commonest}}});
        }
        return example;
    }

  private:
    using Table = std::vector<std::pair<std::int64_t, std::int64_t>>;

    Table draw(std::int64_t pairs, Random& random) const {
        Table table;
        std::set<std::int64_t> used;
        while (std::ssize(table) < pairs) {
            const std::int64_t key = random.below(keys_);
            if (used.insert(key).second) table.emplace_back(key, random.below(std::ssize(values_)));
        }
        return table;
    }

    /// Of several, the first to occur that often.
    static std::int64_t commonest_value(const Table& table) {
        std::vector<std::int64_t> counts(
            std::ranges::max(table, {}, &Table::value_type::second).second + 1);
        std::int64_t best = table[0].second;
        for (const auto& [key, value] : table) {
            if (++counts[value] > counts[best]) best = value;
        }
        return best;
    }

    /// A Permutation of few items favours some, but runs of data version 1 were trained on it.
    std::vector<std::int64_t> order_of_asking(const Split& split, std::int64_t pairs,
                                              Random random) const {
        std::vector<std::int64_t> places(pairs);
        std::iota(places.begin(), places.end(), 0);
        if (data_version_ == 1 && split.role != Role::test) {
            std::ranges::transform(places, places.begin(), Permutation(pairs, random));
        } else {
            random.shuffle(places);
        }
        return places;
    }

    /// A table belongs to one role, so no test context can occur in training. The role follows
    /// from the first key and a hash of the other keys, and so says nothing about the values.
    static Role role_of(const Table& table) {
        std::uint64_t hash = 0;
        for (std::size_t place = 1; place < table.size(); ++place) {
            hash = Random::scramble(hash + 1 + table[place].first);
        }
        const std::uint64_t lot = (hash + table[0].first) % 8;
        if (lot > 1) return Role::train;
        return lot == 0 ? Role::test : Role::validation;
    }

    Random random_;
    std::int64_t keys_, data_version_;
    std::vector<std::string> values_;
    std::vector<Split> splits_;
    std::map<std::string, std::int64_t> pairs_;
};

}  // namespace

TOMNN_TASK(Recall, "recall", "Look up a key among key-value pairs")
