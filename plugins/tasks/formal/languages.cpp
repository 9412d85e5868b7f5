#include "languages.hpp"

#include <algorithm>

namespace formal {
namespace {

constexpr int modulus = 5;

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

/// If there are `operators`, one stands between each two letters, so strings have odd lengths.
Language regular(const Words& alphabet, const Words& operators, const Words& answers,
                 int (*rule)(const Symbols&), std::int64_t shortest_divisible) {
    const auto words_at = [=](std::size_t place) -> const Words& {
        return place % 2 == 1 && !operators.empty() ? operators : alphabet;
    };
    const auto answer = [=](const Symbols& symbols) { return answers[rule(symbols)]; };
    Words words = alphabet;
    for (const Words* more : {&operators, &answers})
        words.insert(words.end(), more->begin(), more->end());
    return {words,
            answers,
            [odd = !operators.empty()](std::int64_t length) {
                return odd && length % 2 == 0 ? length - 1 : length;
            },
            [=](std::int64_t length, tomnn::Random& random) {
                Symbols symbols(length);
                for (std::int64_t at = 0; at < length; ++at)
                    symbols[at] = static_cast<int>(random.below(std::ssize(words_at(at))));
                return symbols;
            },
            [=](const Symbols& symbols) {
                std::string text;
                for (std::size_t at = 0; at < symbols.size(); ++at)
                    text.append(at == 0 ? "" : " ").append(words_at(at)[symbols[at]]);
                return text;
            },
            answer,
            [=](const Symbols& symbols) {
                return tomnn::RuleAnswers{{"first_symbol", answer({symbols.front()})},
                                          {"last_symbol", answer({symbols.back()})}};
            },
            shortest_divisible};
}

// The other two are in decimal digits.
constexpr int base = 10, plus = base;
const Words decimal{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};

std::string in_digits(const Symbols& symbols) {
    std::string text;
    for (const int symbol : symbols)
        text.append(text.empty() ? "" : " ").append(symbol == plus ? "+" : decimal[symbol]);
    return text;
}

Symbols any_digits(std::int64_t length, tomnn::Random& random) {
    Symbols digits(length);
    for (int& digit : digits) digit = static_cast<int>(random.below(base));
    return digits;
}

Language reversal() {
    return {decimal,
            {},
            std::identity(),
            any_digits,
            in_digits,
            [](const Symbols& digits) { return in_digits({digits.rbegin(), digits.rend()}); },
            [](const Symbols& digits) { return tomnn::RuleAnswers{{"copy", in_digits(digits)}}; },
            2};
}

/// Two numbers of any lengths, neither with a leading zero.
Symbols any_sum(std::int64_t length, tomnn::Random& random) {
    Symbols symbols = any_digits(length, random);
    const std::int64_t sign = 1 + random.below(length - 2);
    symbols[sign] = plus;
    for (const auto& [first, digits] :
         {std::pair{std::int64_t{0}, sign}, {sign + 1, length - sign - 1}}) {
        if (digits > 1) symbols[first] = 1 + static_cast<int>(random.below(base - 1));
    }
    return symbols;
}

std::string sum_of(const Symbols& symbols, bool carrying) {
    const auto sign = std::ranges::find(symbols, plus);
    Symbols digits;
    int carry = 0;
    for (auto left = sign, right = symbols.end();
         left > symbols.begin() || right > sign + 1 || carry > 0;) {
        const int column =
            carry + (left > symbols.begin() ? *--left : 0) + (right > sign + 1 ? *--right : 0);
        digits.push_back(column % base);
        carry = carrying ? column / base : 0;
    }
    return in_digits({digits.rbegin(), digits.rend()});
}

Language addition() {
    Words words = decimal;
    words.emplace_back("+");
    return {words,
            {},
            [](std::int64_t length) { return std::max<std::int64_t>(3, length); },
            any_sum,
            in_digits,
            [](const Symbols& symbols) { return sum_of(symbols, true); },
            [](const Symbols& symbols) {
                return tomnn::RuleAnswers{{"no_carry", sum_of(symbols, false)}};
            },
            3};
}

}  // namespace

const std::map<std::string, Language>& languages() {
    static const Words digits(decimal.begin(), decimal.begin() + modulus);
    static const std::map<std::string, Language> all{
        {"parity", regular({"0", "1"}, {}, {"even", "odd"}, parity, 6)},
        {"modular_arithmetic", regular(digits, {"+", "-", "*"}, digits, value, 3)},
        {"cycle_navigation", regular({"left", "stay", "right"}, {}, digits, place_on_cycle, 4)},
        {"dyck", dyck()},
        {"reverse", reversal()},
        {"addition", addition()}};
    return all;
}

}  // namespace formal
