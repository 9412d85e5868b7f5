// Dyck with two kinds of bracket and a depth of at most 3, as in Butoi and others, "Training Neural
// Networks as Recognizers of Formal Languages". Half of the strings are in the language. Of the
// others, half are random, and half are one of the language after a few edits.

#include <algorithm>
#include <array>
#include <numeric>

#include "languages.hpp"

namespace formal {
namespace {

using tomnn::Random;

// An even symbol opens a bracket, and the next closes it.
const Words brackets{"(", ")", "[", "]"};
constexpr std::size_t deepest = 3;

int any_bracket(Random& random) { return static_cast<int>(random.below(std::ssize(brackets))); }

bool is_well_nested(const Symbols& symbols) {
    Symbols open;
    for (const int symbol : symbols) {
        if (symbol % 2 == 0) {
            open.push_back(symbol);
            if (open.size() > deepest) return false;
        } else {
            if (open.empty() || open.back() != symbol - 1) return false;
            open.pop_back();
        }
    }
    return open.empty();
}

/// Each of that even length is as likely.
Symbols any_well_nested(std::int64_t length, Random& random) {
    // By the symbols left and the depth: in proportion, the ways to get back to depth 0.
    std::vector<std::array<double, deepest + 2>> ways(length + 1);
    ways[0][0] = 1;
    for (std::int64_t left = 1; left <= length; ++left) {
        const auto& after = ways[left - 1];
        const double all = std::reduce(after.begin(), after.end());
        for (std::size_t depth = 0; depth <= deepest; ++depth)
            ways[left][depth] = (after[depth + 1] + (depth > 0 ? after[depth - 1] : 0)) / all;
    }
    Symbols symbols, open;
    for (std::int64_t left = length - 1; left >= 0; --left) {
        const double opening = ways[left][open.size() + 1];
        if (open.empty() || random.uniform() * (opening + ways[left][open.size() - 1]) < opening) {
            symbols.push_back(open.emplace_back(any_bracket(random) / 2 * 2));
        } else {
            symbols.push_back(open.back() + 1);
            open.pop_back();
        }
    }
    return symbols;
}

/// An edit inserts, replaces or deletes a symbol, and each further edit is half as likely. None if
/// those edits cannot make that length of a well-nested string.
Symbols any_edited(std::int64_t length, Random& random) {
    std::vector<std::int64_t> growths{random.below(3) - 1};
    while (random.below(2) == 0) growths.push_back(random.below(3) - 1);
    const std::int64_t before = length - std::reduce(growths.begin(), growths.end());
    if (before < 0 || before % 2 != 0) return {};
    Symbols symbols = any_well_nested(before, random);
    for (const std::int64_t growth : growths) {
        if (growth <= 0 && symbols.empty()) return {};
        const auto place = symbols.begin() + random.below(std::ssize(symbols) + (growth > 0));
        if (growth > 0) {
            symbols.insert(place, any_bracket(random));
        } else if (growth < 0) {
            symbols.erase(place);
        } else {
            *place = (*place + 1 + static_cast<int>(random.below(3))) % 4;
        }
    }
    return symbols;
}

Symbols any_brackets(std::int64_t length, Random& random) {
    if (random.below(2) == 0) return any_well_nested(length, random);
    const bool edited = random.below(2) == 0;
    Symbols symbols;
    while (symbols.empty() || is_well_nested(symbols)) {
        symbols = edited ? any_edited(length, random) : Symbols(length);
        if (!edited) std::ranges::generate(symbols, [&] { return any_bracket(random); });
    }
    return symbols;
}

std::string yes_if(bool holds) { return holds ? "yes" : "no"; }

tomnn::RuleAnswers bracket_shortcuts(const Symbols& symbols) {
    const auto count = [&](int symbol) { return std::ranges::count(symbols, symbol); };
    const auto clash = [](int first, int next) {
        return first % 2 == 0 && next % 2 == 1 && next != first + 1;
    };
    return {
        {"equal_counts", yes_if(count(0) == count(1) && count(2) == count(3))},
        {"ends_fit", yes_if(symbols.front() % 2 == 0 && symbols.back() % 2 == 1)},
        {"neighbours_fit", yes_if(std::ranges::adjacent_find(symbols, clash) == symbols.end())}};
}

}  // namespace

Language dyck() {
    return {{"(", ")", "[", "]", "no", "yes"},
            {"no", "yes"},
            [](std::int64_t length) { return length + length % 2; },
            any_brackets,
            [](const Symbols& symbols) {
                std::string text;
                for (const int symbol : symbols)
                    text.append(text.empty() ? "" : " ").append(brackets[symbol]);
                return text;
            },
            [](const Symbols& symbols) { return yes_if(is_well_nested(symbols)); },
            bracket_shortcuts,
            6};
}

}  // namespace formal
