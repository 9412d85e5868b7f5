#include "data/audit_slices.hpp"

#include <algorithm>
#include <set>

#include "tomnn/questions.hpp"

namespace tomnn::host {

const Tags* SliceAuditor::add(const Question& question) {
    auto& [tags, sums] = *sums_.try_emplace(question.tags).first;
    ++read_;
    ++sums.read;
    sums.chance += chance_of(question);
    sums.derived += question.derived_answer ? 1 : 0;
    sums.agreed += question.derived_answer == question.answer ? 1 : 0;
    const auto credit = [&](const std::string& rule, double worth) {
        const std::size_t number = rules_.try_emplace(rule, rules_.size()).first->second;
        sums.right.resize(rules_.size());
        sums.right[number] += worth;
    };
    for (const auto& [rule, guess] : question.baselines)
        credit(rule, guess == question.answer ? 1 : 0);
    for (const Rule& rule : question.rules) {
        if (rule.kind == RuleKind::shortcut)
            credit(rule.name, chance_of(question, rule, question.answer));
    }
    return &tags;
}

void SliceAuditor::note_copy(const Tags& first, const Tags& copy, bool contradicts) {
    ++copies_;
    for (const auto& tag : copy)
        differing_copies_[tag.first] += std::ranges::count(first, tag) == 0 ? 1 : 0;
    if (!contradicts) return;
    ++sums_.at(copy).conflicts;
    ++sums_.at(first).conflicts;
}

std::vector<Breakdown> SliceAuditor::crossed(const std::string& tag,
                                             const std::vector<std::string>& within) const {
    std::map<Tags, std::map<Scalar, SliceAudit>> groups;
    for (const auto& [tags, sums] : sums_) {
        const auto own = std::ranges::find(tags, tag, &Tags::value_type::first);
        Tags outer;
        std::ranges::copy_if(tags, std::back_inserter(outer), [&](const auto& other) {
            return std::ranges::count(within, other.first) > 0;
        });
        if (own == tags.end() || outer.size() < within.size()) continue;
        SliceAudit& slice = groups[outer].try_emplace(own->second, own->second).first->second;
        slice.read += sums.read;
        slice.conflicts += sums.conflicts;
        slice.derived += sums.derived;
        slice.agreed += sums.agreed;
        slice.chance += sums.chance;
        for (const auto& [rule, number] : rules_)
            slice.shortcuts[rule] += number < sums.right.size() ? sums.right[number] : 0;
    }
    std::vector<Breakdown> all;
    for (auto& [outer, slices] : groups) {
        Breakdown& breakdown = all.emplace_back(Breakdown{tag, outer, {}});
        for (auto& [value, slice] : slices) {
            slice.chance /= static_cast<double>(slice.read);
            for (auto& [rule, score] : slice.shortcuts) score /= static_cast<double>(slice.read);
            breakdown.slices.push_back(std::move(slice));
        }
    }
    return all;
}

std::vector<Breakdown> SliceAuditor::breakdowns(const std::vector<std::string>& by) const {
    constexpr std::size_t most_values = 64;
    if (!by.empty()) return crossed(by[0], {by.begin() + 1, by.end()});
    std::vector<std::string> names;
    std::map<std::string, std::set<Scalar>> values;
    for (const auto& [tags, sums] : sums_) {
        for (const auto& [name, value] : tags) {
            if (!values.contains(name)) names.push_back(name);
            values[name].insert(value);
        }
    }
    std::erase_if(names, [&](const std::string& name) {
        return values[name].size() < 2 || values[name].size() > most_values;
    });
    const auto variant = std::ranges::find_if(names, [&](const std::string& name) {
        return 3 * copies_ > read_ && differing_copies_.contains(name) &&
               10 * differing_copies_.at(name) > 9 * copies_;
    });
    std::vector<Breakdown> all;
    for (const std::string& name : names) {
        const bool alone = variant == names.end() || *variant == name;
        std::ranges::move(crossed(name, alone ? std::vector<std::string>() : std::vector{*variant}),
                          std::back_inserter(all));
    }
    return all;
}

}  // namespace tomnn::host
