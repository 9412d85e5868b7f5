#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tomnn/random.hpp"
#include "tomnn/task.hpp"

namespace formal {

using Symbols = std::vector<int>;
using Words = std::vector<std::string>;

struct Language {
    Words words;    ///< of its strings and its answers
    Words choices;  ///< none where the answer is written out
    /// The length that it has strings of, in place of a wanted one.
    std::function<std::int64_t(std::int64_t)> fit;
    std::function<Symbols(std::int64_t length, tomnn::Random&)> draw;
    std::function<std::string(const Symbols&)> spell, answer;
    std::function<tomnn::RuleAnswers(const Symbols&)> shortcuts;
    /// From this length on it has 64 strings or more, so that one in eight can be kept for tests.
    std::int64_t shortest_divisible;
};

const std::map<std::string, Language>& languages();
Language dyck();

}  // namespace formal
