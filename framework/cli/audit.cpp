#include "data/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/command.hpp"
#include "report/table.hpp"
#include "system/json.hpp"

namespace tomnn::cli {
namespace {

void print_json(const std::vector<host::SplitAudit>& audits) {
    nlohmann::json splits = nlohmann::json::array();
    for (const host::SplitAudit& audit : audits) {
        nlohmann::json conflicts = nlohmann::json::array();
        for (const host::Conflict& conflict : audit.conflicts) {
            conflicts.push_back({{"prompt", conflict.prompt},
                                 {"index", conflict.second_index},
                                 {"answer", conflict.second_answer},
                                 {"other_split", conflict.first_split},
                                 {"other_index", conflict.first_index},
                                 {"other_answer", conflict.first_answer}});
        }
        splits.push_back({{"name", audit.split.name},
                          {"questions", audit.split.questions()},
                          {"read", audit.read},
                          {"duplicates", audit.duplicates},
                          {"conflicts", conflicts},
                          {"outside_choices", audit.outside_choices},
                          {"shared_contexts", audit.shared_contexts},
                          {"shared_questions", audit.shared_questions},
                          {"answers", audit.answers},
                          {"unseen_words", audit.unseen_words},
                          {"chance", audit.chance},
                          {"shortcuts", audit.shortcuts},
                          {"rivals", audit.rivals},
                          {"findings", audit.findings}});
    }
    fmt::print("{}\n", nlohmann::json{{"splits", splits}}.dump(
                           2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_text(const std::vector<host::SplitAudit>& audits) {
    report::Table table{{"split", "questions", "read", "in training", "duplicates", "conflicts",
                         "answers", "commonest", "chance", "best shortcut"}};
    const auto percent = [](double share) { return fmt::format("{:.1f}%", 100 * share); };
    const auto best_of = [&](const std::map<std::string, double>& rules) {
        const auto best =
            std::ranges::max_element(rules, {}, [](const auto& rule) { return rule.second; });
        return rules.empty() ? "-" : fmt::format("{} {}", best->first, percent(best->second));
    };
    const bool rivalled =
        std::ranges::any_of(audits, [](const auto& audit) { return !audit.rivals.empty(); });
    if (rivalled) table.header.emplace_back("best rival");
    for (const host::SplitAudit& audit : audits) {
        std::int64_t shared = 0;
        for (const host::SplitAudit& other : audits) {
            if (other.split.role == Role::train &&
                audit.shared_questions.contains(other.split.name))
                shared += audit.shared_questions.at(other.split.name);
        }
        table.rows.push_back(
            {audit.split.name, std::to_string(audit.split.questions()), std::to_string(audit.read),
             std::to_string(shared), std::to_string(audit.duplicates),
             std::to_string(audit.conflicts.size()), std::to_string(audit.answers.size()),
             percent(audit.shortcuts.at("commonest_answer")), percent(audit.chance),
             best_of(audit.shortcuts)});
        if (rivalled) table.rows.back().push_back(best_of(audit.rivals));
    }
    if (std::ranges::any_of(
            audits, [](const auto& audit) { return audit.read < audit.split.questions(); })) {
        table.note = "Counts are of the questions read; --examples 0 reads them all.";
    }
    fmt::print("{}", render(table, "text"));
    for (const host::SplitAudit& audit : audits) {
        if (!audit.findings.empty()) fmt::print("\n");
        for (const std::string& finding : audit.findings) {
            fmt::print("{}: {}\n", audit.split.name, report::printable(finding));
        }
        for (std::size_t index = 0; index < std::min<std::size_t>(audit.conflicts.size(), 25);
             ++index) {
            const host::Conflict& conflict = audit.conflicts[index];
            fmt::print("  {}\n",
                       report::printable(fmt::format(
                           "{} {} says {}, {} {} says {}: {:.80}", conflict.first_split,
                           conflict.first_index, conflict.first_answer, audit.split.name,
                           conflict.second_index, conflict.second_answer, conflict.prompt)));
        }
    }
}

int audit(const Arguments& arguments) {
    const auto audits =
        host::audit(task_of(arguments), arguments.integer("examples", 100000, 0, INT64_MAX));
    (arguments.has("json") ? print_json : print_text)(audits);
    const bool clean =
        std::ranges::all_of(audits, [](const auto& split) { return split.findings.empty(); });
    return arguments.has("strict") && !clean ? 1 : 0;
}

}  // namespace

Command audit_command() {
    return {"audit",
            "Look for leaks, contradictions and shortcuts in a task's data",
            {manifest_operand,
             set_flag,
             {"examples", "N", "read at most this many of each split; 0 for all (default: 100000)"},
             {"json", "", "print everything as JSON"},
             {"strict", "", "exit with 1 if there is any finding"}},
            audit};
}

}  // namespace tomnn::cli
