#include "data/audit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "data/question_keys.hpp"
#include "data/setup.hpp"
#include "data/warnings.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// What one split holds, by the keys of its tokens.
struct Contents {
    struct First {
        std::int64_t index;
        const std::string* answer;  // a key of SplitAudit::answers
        const Tags* tags;           // while its split is read
        bool contradicted = false;
    };
    boost::unordered_flat_set<std::uint64_t> contexts;
    boost::unordered_flat_map<std::uint64_t, First> questions;
};

class Auditor {
  public:
    Auditor(const Dataset& data, const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {
        audits.reserve(data.splits().size());  // `First` points into them
    }

    void begin(const Split& split) {
        audits.push_back({split});
        contents_.emplace_back();
        rivalled = 0;
        by_position.clear();
        slices = {};
    }

    void add(std::int64_t example_index, const Example& example) {
        SplitAudit& audit = audits.back();
        const QuestionKeys keys(*vocabulary_, example);
        const std::uint64_t context = keys.story;
        if (context != 0) contents_.back().contexts.insert(context);
        std::int64_t index = example_index * audit.split.stride();
        for (std::size_t number = 0; number < example.questions.size(); ++number) {
            const Question& question = example.questions[number];
            const auto answer = audit.answers.try_emplace(question.answer, 0).first;
            ++answer->second;
            ++audit.read;
            audit.chance += chance_of(question);
            for (const auto& [rule, guess] : question.baselines) {
                audit.shortcuts[rule] += guess == question.answer ? 1 : 0;
            }
            for (const Rule& rule : question.rules) {
                (rule.kind == RuleKind::rival ? audit.rivals : audit.shortcuts)[rule.name] +=
                    chance_of(question, rule, question.answer);
            }
            const auto& choices = question.choices;
            if (const auto right = std::ranges::find(choices, question.answer);
                right != choices.end())
                ++by_position[right - choices.begin()];
            rivalled +=
                std::ranges::count(question.rules, RuleKind::rival, &Rule::kind) > 0 ? 1 : 0;
            const std::uint64_t id = keys.questions[number];
            audit.derived += question.derived_answer ? 1 : 0;
            if (question.derived_answer && question.derived_answer != question.answer)
                audit.disagreements.push_back(
                    {index, question.prompt, question.answer, *question.derived_answer});
            const Tags* tags = slices.add(question);
            compare(context, id, index, question);
            contents_.back().questions.emplace(id, Contents::First{index++, &answer->first, tags});
        }
    }

    std::vector<SplitAudit> audits;
    SliceAuditor slices;        // of the last split
    std::int64_t rivalled = 0;  // questions of the last split that have rivals
    std::map<std::int64_t, std::int64_t> by_position;  // its right answers among the choices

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
            if (same_split)
                slices.note_copy(*first.tags, question.tags, *first.answer != question.answer);
            if (*first.answer != question.answer && !std::exchange(first.contradicted, true)) {
                audit.conflicts.push_back(
                    {name, first.index, index, question.prompt, *first.answer, question.answer});
            }
        }
    }

    const Vocabulary* vocabulary_;
    std::vector<Contents> contents_;
};

void add_findings(SplitAudit& audit, const RunSpec& spec, const Dataset& data,
                  const UnseenWords& unseen, const UnscorableCounts& unscorable) {
    const Split* train = data.find_beside(audit.split, Role::train);
    const auto read = static_cast<double>(audit.read);
    audit.chance /= read;
    audit.unseen_words = unseen.counts();
    audit.outside_choices = unscorable.outside;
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
    if (const Split* validation = data.find_beside(audit.split, Role::validation);
        validation != nullptr && audit.split.role == Role::test &&
        audit.shared_questions.contains(validation->name)) {
        find(
            audit.shared_questions.at(validation->name),
            fmt::format("questions also occur in {}, {}", validation->name, steering_remark(spec)));
    }
    find(unscorable.with_unscorable_choice, "questions have a choice that the model cannot name: " +
                                                commonest_words(unscorable.unscorable_choices));
    find(audit.duplicates, "questions are duplicates of earlier ones");
    find(std::ssize(audit.conflicts), "identical questions have different answers");
    find(audit.outside_choices, "answers are outside their choices");
    find(std::ssize(audit.disagreements),
         fmt::format("of {} labels are not what the belief engine answers", audit.derived));
    std::map<std::string, std::string> spellings;
    for (const auto& [answer, count] : audit.answers) {
        const auto [other, added] = spellings.emplace(
            lower_case(answer.substr(0, answer.find_last_not_of('.') + 1)), answer);
        if (!added)
            audit.findings.push_back(fmt::format("the answers \"{}\" and \"{}\" count as different",
                                                 other->second, answer));
    }
    if (!unseen.summary().empty()) audit.findings.push_back(unseen.summary());
    if (audit.split.role != Role::train && best->second > audit.chance + 0.1) {
        std::vector<std::string> others;
        for (const auto& [rule, score] : audit.shortcuts) {
            if (rule != best->first && score > audit.chance + 0.1) {
                others.push_back(fmt::format("{} {:.1f}%", rule, 100 * score));
            }
        }
        audit.findings.push_back(
            fmt::format("the rule {} scores {:.1f}%, where chance is {:.1f}%{}{}", best->first,
                        100 * best->second, 100 * audit.chance, others.empty() ? "" : "; also ",
                        fmt::join(others, ", ")));
    }
}

}  // namespace

std::vector<SplitAudit> audit(const RunSpec& spec, std::int64_t examples,
                              const std::vector<std::string>& by) {
    const Dataset data(spec);
    const Vocabulary vocabulary = vocabulary_of(spec, data);
    const Coverage coverage = coverage_of(data, vocabulary);
    const ChoiceFilter choice_filter(vocabulary, coverage.unoffered);
    const std::vector<std::string> intended = data.test_words();
    std::vector<Split> splits = data.splits();
    std::ranges::stable_sort(splits, {}, &Split::role);  // training first
    Auditor auditor(data, vocabulary);
    for (const Split& split : splits) {
        auditor.begin(split);
        UnseenWords unseen(vocabulary, coverage.untrained, intended);
        UnscorableCounts unscorable(choice_filter);
        for (const std::int64_t index :
             data.sample(split, examples == 0 ? split.examples : examples)) {
            const Example example = data.example(split, index);
            auditor.add(index, example);
            unseen.add(example);
            unscorable.add(choice_filter.filter(example));
        }
        for (auto& [rule, score] : auditor.audits.back().rivals) {
            score /= static_cast<double>(auditor.rivalled);
        }
        const auto position = std::ranges::max_element(
            auditor.by_position, {}, [](const auto& item) { return item.second; });
        if (position != auditor.by_position.end()) {
            auditor.audits.back().shortcuts.emplace(fmt::format("choice_{}", position->first + 1),
                                                    position->second);
        }
        auditor.audits.back().from_files = data.reads_files(split);
        auditor.audits.back().breakdowns = auditor.slices.breakdowns(by);
        add_findings(auditor.audits.back(), spec, data, unseen, unscorable);
    }
    return std::move(auditor.audits);
}

}  // namespace tomnn::host
