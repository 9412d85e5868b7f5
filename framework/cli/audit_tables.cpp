#include "cli/audit_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "report/table.hpp"

namespace tomnn::cli {
namespace {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

/// The best first.
std::vector<std::string> ranked(const std::map<std::string, double>& rules) {
    std::vector<std::string> names;
    std::ranges::copy(rules | std::views::keys, std::back_inserter(names));
    std::ranges::stable_sort(names, std::greater(),
                             [&](const std::string& name) { return rules.at(name); });
    return names;
}

void print_shortcuts(const host::SplitAudit& audit) {
    report::Table table{{audit.split.name + ": shortcut", "right"}};
    for (const std::string& rule : ranked(audit.shortcuts))
        table.rows.push_back({rule, percent(audit.shortcuts.at(rule))});
    fmt::print("\n{}", render(table, "text"));
}

/// With the split's three best shortcuts, and each that is the best of a slice.
void print_breakdown(const host::SplitAudit& audit, const host::Breakdown& breakdown) {
    using host::SliceAudit;
    const std::vector<SliceAudit>& slices = breakdown.slices;
    std::string heading = audit.split.name;
    for (const auto& [name, value] : breakdown.within)
        heading += fmt::format(", {}={}", name, to_string(value));
    report::Table table{{fmt::format("{}: {}", heading, breakdown.tag)}};
    for (const SliceAudit& slice : slices) table.header.push_back(to_string(slice.value));
    const auto add_row = [&](const std::string& name, const auto& cell_of) {
        std::ranges::transform(slices, std::back_inserter(table.rows.emplace_back(1, name)),
                               cell_of);
    };
    add_row("questions", [](const SliceAudit& slice) { return std::to_string(slice.read); });
    if (!audit.conflicts.empty())
        add_row("conflicts",
                [](const SliceAudit& slice) { return std::to_string(slice.conflicts); });
    add_row("chance", [](const SliceAudit& slice) { return percent(slice.chance); });
    int shown = 0;
    for (const std::string& rule : ranked(audit.shortcuts)) {
        const auto leads = [&](const SliceAudit& slice) {
            return ranked(slice.shortcuts)[0] == rule;
        };
        if (!slices[0].shortcuts.contains(rule) ||
            (++shown > 3 && std::ranges::none_of(slices, leads)))
            continue;
        add_row(rule, [&](const SliceAudit& slice) { return percent(slice.shortcuts.at(rule)); });
    }
    if (audit.derived > 0) {
        add_row("belief engine", [](const SliceAudit& slice) {
            return slice.derived == 0 ? "-"
                                      : percent(static_cast<double>(slice.agreed) /
                                                static_cast<double>(slice.derived));
        });
    }
    fmt::print("\n{}", render(table, "text"));
}

}  // namespace

void print_audit(const std::vector<host::SplitAudit>& audits, bool all_breakdowns) {
    report::Table table{{"split", "questions", "read", "in training", "duplicates", "conflicts",
                         "answers", "commonest", "chance", "best shortcut"}};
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
        if (audit.from_files) print_shortcuts(audit);
        for (const host::Breakdown& breakdown : audit.breakdowns) {
            if (audit.from_files || all_breakdowns) print_breakdown(audit, breakdown);
        }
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
        for (const host::Disagreement& one : audit.disagreements | std::views::take(5)) {
            fmt::print("  {}\n", report::printable(fmt::format(
                                     "{} {} says {}, and the engine {}: {:.80}", audit.split.name,
                                     one.index, one.answer, one.derived_answer, one.prompt)));
        }
    }
}

}  // namespace tomnn::cli
