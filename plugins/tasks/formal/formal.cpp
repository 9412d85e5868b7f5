// Tasks after Delétang and others, "Neural Networks and the Chomsky Hierarchy": trained
// on short strings and tested on longer ones.

#include <fmt/format.h>

#include <map>
#include <set>

#include "../data_version.hpp"
#include "languages.hpp"
#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;
using formal::Symbols;

class Formal : public Task {
  public:
    static Options options() {
        constexpr int longest = 16000;
        return {
            Option::text("language", "parity",
                         "Whether the 1s are even in number, a value modulo 5, where steps "
                         "end on a cycle of 5, whether brackets nest, digits in reverse, or a sum.")
                .one_of({"parity", "modular_arithmetic", "cycle_navigation", "dyck", "reverse",
                         "addition"}),
            Option::integer("train_length", 40,
                            "The longest training string; every length up to it is as likely.")
                .range(1, longest),
            Option::integers("test_lengths", {40, 100},
                             "Each gives a split test_l of strings of that length.")
                .range(1, longest),
            Option::integer("examples", 1000000, "Strings in each split.").range(1, 1e12)};
    }

    explicit Formal(const TaskSetup& setup)
        : language_(formal::languages().at(setup.settings.text("language"))),
          random_(Random(setup.seed).stream("formal")) {
        const Settings& settings = setup.settings;
        const auto add = [&](const std::string& name, Role role, std::int64_t length) {
            if (!lengths_.emplace(name, length).second)
                settings.reject("test_lengths", "lists a number twice");
            splits_.push_back({name, role, settings.integer("examples")});
        };
        add("train", Role::train, settings.integer("train_length"));
        add("validation", Role::validation, settings.integer("train_length"));
        for (const std::int64_t length : settings.integers("test_lengths")) {
            add(fmt::format("test_l{}", length), Role::test, length);
            const std::int64_t fitted = language_.fit(length);
            splits_.back().note = {
                fmt::format("Length {}", length),
                fmt::format("Strings of length {}; those of training have up to {}.", fitted,
                            language_.fit(lengths_.at("train"))),
                "Tests", "length", static_cast<double>(length)};
            if (data_version(setup) > 2 && fitted >= language_.shortest_divisible &&
                trains_on(fitted))
                short_tests_.insert(fitted);
        }
    }

    std::vector<Split> splits() const override { return splits_; }
    bool fair_when_spread() const override { return true; }

    Lexicon lexicon() const override {
        Lexicon lexicon{language_.words};
        lexicon.words.emplace_back("=");
        return lexicon;
    }

    Example example(const Split& split, std::int64_t index) const override {
        Random random = random_.stream(split.name).stream(index);
        const bool test = split.role == Role::test;
        const std::int64_t length = language_.fit(test ? lengths_.at(split.name)
                                                       : 1 + random.below(lengths_.at(split.name)));
        Symbols symbols = language_.draw(length, random);
        const bool divided = length >= always_divided || short_tests_.contains(length);
        while (divided && is_held_out(symbols) != test) symbols = language_.draw(length, random);
        return {language_.spell(symbols),
                {{.prompt = "=",
                  .answer = language_.answer(symbols),
                  .choices = language_.choices,
                  .tags = {{"length", length}},
                  .baselines = language_.shortcuts(symbols)}}};
    }

    std::optional<std::string> trained_part(const Split& split,
                                            const Task& trained) const override {
        const auto& other = static_cast<const Formal&>(trained);
        const std::int64_t length = language_.fit(lengths_.at(split.name));
        if (&other.language_ != &language_ || length >= language_.shortest_divisible ||
            !other.trains_on(length))
            return "";
        return fmt::format("all strings of length {}, which are too few to keep any back", length);
    }

  private:
    /// Shorter strings are few, so training gives up some only at a length that is tested.
    static constexpr std::int64_t always_divided = 7;

    bool trains_on(std::int64_t length) const {
        return length <= language_.fit(lengths_.at("train"));
    }

    /// One string in eight is for tests, whatever the seed.
    static bool is_held_out(const Symbols& symbols) {
        std::uint64_t hash = 0;
        for (const int symbol : symbols) hash = Random::scramble(hash + 1 + symbol);
        return hash % 8 == 0;
    }

    const formal::Language& language_;
    Random random_;
    std::vector<Split> splits_;
    std::map<std::string, std::int64_t> lengths_;  // of a test's strings, or the longest of others
    std::set<std::int64_t> short_tests_;
};

}  // namespace

TOMNN_TASK(Formal, "formal",
           "Parity, arithmetic, navigation, brackets or reversal, on longer strings")
