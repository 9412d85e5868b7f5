#pragma once

#include <algorithm>
#include <map>

#include "rule_numbers.hpp"
#include "tomnn/questions.hpp"

/// A model's accuracy on the questions where every shortcut is wrong. A rule that does no better
/// than chance is no shortcut: one of the choices' positions is right on any question.
class BeyondShortcuts {
  public:
    void add(const tomnn::Observation& seen) {
        const tomnn::Question& question = seen.question;
        right_.clear();
        for (const auto& [rule, answer] : question.baselines) {
            const std::size_t number = rules_.of(rule);
            if (answer == question.answer) right_.push_back(number);
        }
        for (const tomnn::Rule& rule : question.rules) {
            if (rule.kind != tomnn::RuleKind::shortcut) continue;
            const std::size_t number = rules_.of(rule.name);
            if (rule.answers.size() == 1 && rule.answers[0] == question.answer)
                right_.push_back(number);
        }
        by_right_rules_[right_].add(seen.correct() ? 1 : 0, seen.cluster);
    }

    /// Its count is 0 if there are no such questions, or no shortcut beats `chance`.
    tomnn::Estimate accuracy(const std::map<std::string, tomnn::Estimate>& shortcuts,
                             double chance) const {
        const auto works = [&](std::size_t rule) {
            return shortcuts.at(rules_.names()[rule]).low > chance;
        };
        tomnn::Tally left;
        bool any_works = false;
        for (const auto& [right, tally] : by_right_rules_) {
            if (std::ranges::any_of(right, works)) {
                any_works = true;
            } else {
                left.add(tally);
            }
        }
        return any_works ? left.proportion() : tomnn::Estimate();
    }

  private:
    RuleNumbers rules_;
    std::vector<std::size_t> right_;
    std::map<std::vector<std::size_t>, tomnn::Tally> by_right_rules_;
};
