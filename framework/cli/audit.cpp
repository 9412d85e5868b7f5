#include "data/audit.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>

#include "cli/audit_tables.hpp"
#include "cli/command.hpp"
#include "system/json.hpp"

namespace tomnn::cli {
namespace {

nlohmann::json json_of_breakdowns(const host::SplitAudit& audit) {
    nlohmann::json slices = nlohmann::json::array();
    for (const host::Breakdown& breakdown : audit.breakdowns) {
        for (const host::SliceAudit& slice : breakdown.slices) {
            Tags tags = breakdown.within;
            tags.emplace_back(breakdown.tag, slice.value);
            slices.push_back({{"tags", host::json_of(tags)},
                              {"read", slice.read},
                              {"conflicts", slice.conflicts},
                              {"chance", slice.chance},
                              {"shortcuts", slice.shortcuts},
                              {"derived", slice.derived},
                              {"agreed", slice.agreed}});
        }
    }
    return slices;
}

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
        nlohmann::json disagreements = nlohmann::json::array();
        for (const auto& [index, prompt, answer, derived] : audit.disagreements)
            disagreements.push_back({{"prompt", prompt},
                                     {"index", index},
                                     {"answer", answer},
                                     {"derived_answer", derived}});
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
                          {"derived", audit.derived},
                          {"disagreements", disagreements},
                          {"slices", json_of_breakdowns(audit)},
                          {"findings", audit.findings}});
    }
    fmt::print("{}\n", nlohmann::json{{"splits", splits}}.dump(
                           2, ' ', false, nlohmann::json::error_handler_t::replace));
}

int audit(const Arguments& arguments) {
    const auto audits =
        host::audit(task_of(arguments), arguments.integer("examples", 100000, 0, INT64_MAX),
                    arguments.list("by"));
    if (arguments.has("by") &&
        std::ranges::all_of(audits, [](const auto& split) { return split.breakdowns.empty(); })) {
        throw InputError(
            fmt::format("--by {}: no question has such tags; 'tomnn sample' shows theirs, and "
                        "task.tag_fields makes a file's fields into tags",
                        fmt::join(arguments.list("by"), " --by ")));
    }
    if (arguments.has("json")) {
        print_json(audits);
    } else {
        print_audit(audits, arguments.has("by"));
    }
    const bool clean =
        std::ranges::all_of(audits, [](const auto& split) { return split.findings.empty(); });
    return arguments.has("strict") && !clean ? 1 : 0;
}

}  // namespace

Command audit_command() {
    return {"audit",
            "Look for leaks, contradictions and shortcuts in a data file, or in a manifest's task",
            {manifest_operand,
             set_flag,
             {"examples", "N", "read at most this many of each split; 0 for all (default: 100000)"},
             {"by", "TAG",
              "break the figures down by this tag alone, within each value of any further one",
              Count::any},
             {"json", "", "print everything as JSON"},
             {"strict", "", "exit with 1 if there is any finding"}},
            audit};
}

}  // namespace tomnn::cli
