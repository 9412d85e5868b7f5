#include "host/audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "host/coverage.hpp"
#include "host/plan.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// What one split holds, by 64-bit hashes of its text.
struct Contents {
    struct First {
        std::int64_t index;
        const std::string* answer;  // a key of SplitAudit::answers
        bool contradicted = false;
    };
    boost::unordered_flat_set<std::uint64_t> contexts;
    boost::unordered_flat_map<std::uint64_t, First> questions;
};

class Auditor {
  public:
    explicit Auditor(std::size_t splits) {
        audits.reserve(splits);  // `First` points into them
    }

    void begin(const Split& split) {
        audits.push_back({split});
        contents_.emplace_back();
    }

    void add(std::int64_t example_index, const Example& example) {
        SplitAudit& audit = audits.back();
        const std::uint64_t context = hash_of(single_spaced(example.context));
        if (!example.context.empty()) contents_.back().contexts.insert(context);
        std::int64_t index = example_index * audit.split.questions_per_example;
        for (const Question& question : example.questions) {
            const auto answer = audit.answers.try_emplace(question.answer, 0).first;
            ++answer->second;
            ++audit.read;
            audit.outside_choices +=
                std::ranges::count(question.choices, question.answer) == 0 ? 1 : 0;
            audit.chance += 1 / static_cast<double>(question.choices.size());
            for (const auto& [rule, guess] : question.baselines) {
                audit.shortcuts[rule] += guess == question.answer ? 1 : 0;
            }
            const std::uint64_t id =
                Random::scramble(context) + hash_of(single_spaced(question.prompt));
            compare(context, id, index, question);
            contents_.back().questions.emplace(id, Contents::First{index++, &answer->first});
        }
    }

    std::vector<SplitAudit> audits;

  private:
    void compare(std::uint64_t context, std::uint64_t id, std::int64_t index,
                 const Question& question) {
        SplitAudit& audit = audits.back();
        for (std::size_t other = 0; other < contents_.size(); ++other) {
            const std::string& name = audits[other].split.name;
            const bool same_split = other + 1 == contents_.size();
            if (!same_split && contents_[other].contexts.contains(context)) {
                ++audit.shared_contexts[name];
            }
            const auto found = contents_[other].questions.find(id);
            if (found == contents_[other].questions.end()) continue;
            ++(same_split ? audit.duplicates : audit.shared_questions[name]);
            Contents::First& first = found->second;
            if (*first.answer != question.answer && !std::exchange(first.contradicted, true)) {
                audit.conflicts.push_back(
                    {name, first.index, index, question.prompt, *first.answer, question.answer});
            }
        }
    }

    std::vector<Contents> contents_;
};

void conclude(SplitAudit& audit, const Split* train, const UnseenWords& unseen) {
    const auto read = static_cast<double>(audit.read);
    audit.chance /= read;
    audit.unseen_words = unseen.counts();
    const auto commonest =
        std::ranges::max_element(audit.answers, {}, [](const auto& item) { return item.second; });
    audit.shortcuts["commonest_answer"] = static_cast<double>(commonest->second);
    for (auto& [rule, score] : audit.shortcuts) score /= read;
    const auto best =
        std::ranges::max_element(audit.shortcuts, {}, [](const auto& item) { return item.second; });

    const auto find = [&](std::int64_t count, std::string_view what) {
        if (count > 0) audit.findings.push_back(fmt::format("{} {}", count, what));
    };
    if (train != nullptr && audit.split.role != Role::seen) {
        const auto shared = [&](const auto& counts) {
            return counts.contains(train->name) ? counts.at(train->name) : 0;
        };
        find(shared(audit.shared_questions), "questions also occur in " + train->name);
        find(shared(audit.shared_contexts) - shared(audit.shared_questions),
             "new questions are about a context of " + train->name);
    }
    find(audit.duplicates, "questions are duplicates of earlier ones");
    find(std::ssize(audit.conflicts), "identical questions have different answers");
    find(audit.outside_choices, "answers are outside their choices");
    std::map<std::string, std::string> spellings;
    for (const auto& [answer, count] : audit.answers) {
        const auto [other, added] = spellings.emplace(
            lower_case(answer.substr(0, answer.find_last_not_of('.') + 1)), answer);
        if (!added)
            audit.findings.push_back(fmt::format("the answers \"{}\" and \"{}\" count as different",
                                                 other->second, answer));
    }
    if (!unseen.counts().empty()) audit.findings.push_back(unseen.summary());
    if (audit.split.role != Role::train && best->second > audit.chance + 0.1) {
        audit.findings.push_back(fmt::format("the rule {} scores {:.1f}%, where chance is {:.1f}%",
                                             best->first, 100 * best->second, 100 * audit.chance));
    }
}

}  // namespace

std::vector<SplitAudit> audit(const RunSpec& spec, std::int64_t examples) {
    const Data data(spec);
    const Vocabulary vocabulary = vocabulary_of(spec, data);
    const std::vector<std::int64_t> untrained = untrained_tokens(data, vocabulary);
    std::vector<Split> splits = data.splits();
    std::ranges::stable_sort(splits, {}, &Split::role);  // training first
    Auditor auditor(splits.size());
    for (const Split& split : splits) {
        auditor.begin(split);
        UnseenWords unseen(vocabulary, untrained);
        data.each_example(split, examples == 0 ? split.examples : examples,
                          [&](std::int64_t index, const Example& example) {
                              auditor.add(index, example);
                              unseen.add(example);
                          });
        conclude(auditor.audits.back(), data.find(Role::train), unseen);
    }
    return std::move(auditor.audits);
}

}  // namespace tomnn::host
