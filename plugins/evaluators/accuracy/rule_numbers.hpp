#pragma once

#include <map>
#include <string>
#include <vector>

/// Gives each rule's name a number. Questions tend to list their rules alike, so it first tries the
/// name that followed the one before.
class RuleNumbers {
  public:
    std::size_t of(const std::string& name) {
        if (next_ >= names_.size()) next_ = 0;
        if (names_.empty() || names_[next_] != name) {
            const auto [found, is_new] = numbers_.try_emplace(name, names_.size());
            if (is_new) names_.push_back(name);
            next_ = found->second;
        }
        return next_++;
    }
    const std::vector<std::string>& names() const { return names_; }

  private:
    std::vector<std::string> names_;
    std::map<std::string, std::size_t> numbers_;
    std::size_t next_ = 0;
};
