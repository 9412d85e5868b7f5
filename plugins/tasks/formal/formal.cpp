// Regular languages from Delétang and others, "Neural Networks and the Chomsky Hierarchy": trained
// on short strings and tested on longer ones.

#include <fmt/format.h>

#include <array>
#include <map>

#include "tomnn/data_abilities.hpp"
#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

using Symbols = std::vector<int>;
constexpr int modulus = 5;

struct Language {
    std::vector<std::string> alphabet;
    /// If there are any, one stands between each two letters, so strings have odd lengths.
    std::vector<std::string> operators;
    std::vector<std::string> answers;
    int (*answer)(const Symbols&);
};

int parity(const Symbols& bits) {
    int odd = 0;
    for (const int bit : bits) odd ^= bit;
    return odd;
}

/// Products bind more tightly than sums. The operators are +, - and *.
int value(const Symbols& expression) {
    int sum = 0;
    int term = expression[0];
    for (std::size_t at = 1; at < expression.size(); at += 2) {
        const int number = expression[at + 1];
        if (expression[at] == 2) {
            term = term * number % modulus;
        } else {
            sum += term;
            term = expression[at] == 0 ? number : modulus - number;
        }
    }
    return (sum + term) % modulus;
}

int place_on_cycle(const Symbols& moves) {
    int place = 0;
    for (const int move : moves) place = (place + move - 1 + modulus) % modulus;
    return place;
}

const std::map<std::string, Language>& languages() {
    static const std::vector<std::string> digits{"0", "1", "2", "3", "4"};
    static const std::map<std::string, Language> all{
        {"parity", {{"0", "1"}, {}, {"even", "odd"}, parity}},
        {"modular_arithmetic", {digits, {"+", "-", "*"}, digits, value}},
        {"cycle_navigation", {{"left", "stay", "right"}, {}, digits, place_on_cycle}}};
    return all;
}

class Formal : public Task, public FairWhenSpread {
  public:
    static Options options() {
        constexpr int longest = 16000;
        return {Option::text("language", "parity",
                             "Whether the 1s are even in number, a value modulo 5, or where steps "
                             "end on a cycle of 5.")
                    .one_of({"parity", "modular_arithmetic", "cycle_navigation"}),
                Option::integer("train_length", 40,
                                "The longest training string; every length up to it is as likely.")
                    .range(1, longest),
                Option::integers("test_lengths", {40, 100},
                                 "Each gives a split test_l of strings of that length.")
                    .range(1, longest),
                Option::integer("examples", 1000000, "Strings in each split.").range(1, 1e12)};
    }

    explicit Formal(const TaskSetup& setup)
        : language_(languages().at(setup.settings.text("language"))),
          random_(Random(setup.seed).stream("formal")) {
        const Settings& settings = setup.settings;
        const auto add = [&](const std::string& name, Role role, std::int64_t length) {
            if (!lengths_.emplace(name, length).second)
                settings.reject("test_lengths", "lists a number twice");
            splits_.push_back({name, role, settings.integer("examples")});
        };
        add("train", Role::train, settings.integer("train_length"));
        add("validation", Role::validation, settings.integer("train_length"));
        for (const std::int64_t length : settings.integers("test_lengths"))
            add(fmt::format("test_l{}", length), Role::test, length);
    }

    std::vector<Split> splits() const override { return splits_; }

    Lexicon lexicon() const override {
        Lexicon lexicon{{"="}};
        for (const auto* words : {&language_.alphabet, &language_.operators, &language_.answers}) {
            lexicon.words.insert(lexicon.words.end(), words->begin(), words->end());
        }
        return lexicon;
    }

    Example example(const Split& split, std::int64_t index) const override {
        Random random = random_.stream(split.name).stream(index);
        const bool test = split.role == Role::test;
        std::int64_t length =
            test ? lengths_.at(split.name) : 1 + random.below(lengths_.at(split.name));
        if (!language_.operators.empty() && length % 2 == 0) --length;
        Symbols symbols = draw(length, random);
        while (length >= shortest_held_out && is_held_out(symbols) != test)
            symbols = draw(length, random);

        std::string text;
        for (std::int64_t at = 0; at < length; ++at)
            text.append(at == 0 ? "" : " ").append(words_at(at)[symbols[at]]);
        const auto answer_to = [&](const Symbols& string) {
            return language_.answers[language_.answer(string)];
        };
        return {text,
                {{.prompt = "=",
                  .answer = answer_to(symbols),
                  .choices = language_.answers,
                  .tags = {{"length", length}},
                  .baselines = {{"first_symbol", answer_to({symbols.front()})},
                                {"last_symbol", answer_to({symbols.back()})},
                                {"first_choice", language_.answers[0]}}}}};
    }

  private:
    /// Shorter strings are too few to keep any from training.
    static constexpr std::int64_t shortest_held_out = 7;

    /// One string in eight is for tests, whatever the settings and the seed.
    static bool is_held_out(const Symbols& symbols) {
        std::uint64_t hash = 0;
        for (const int symbol : symbols) hash = Random::scramble(hash + 1 + symbol);
        return hash % 8 == 0;
    }

    const std::vector<std::string>& words_at(std::int64_t place) const {
        return place % 2 == 1 && !language_.operators.empty() ? language_.operators
                                                              : language_.alphabet;
    }

    Symbols draw(std::int64_t length, Random& random) const {
        Symbols symbols(length);
        for (std::int64_t at = 0; at < length; ++at)
            symbols[at] = static_cast<int>(random.below(std::ssize(words_at(at))));
        return symbols;
    }

    const Language& language_;
    Random random_;
    std::vector<Split> splits_;
    std::map<std::string, std::int64_t> lengths_;  // of a test's strings, or the longest of others
};

}  // namespace

TOMNN_TASK(Formal, "formal", "Parity, modular arithmetic or cycle navigation, on longer strings")
