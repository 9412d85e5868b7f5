#pragma once

// Looks for what would make a task's scores mislead, without training anything.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "data/audit_slices.hpp"
#include "data/dataset.hpp"

namespace tomnn::host {

/// One question (context and prompt) that has two answers.
struct Conflict {
    std::string first_split;
    std::int64_t first_index, second_index;
    std::string prompt, first_answer, second_answer;
};

/// A label that is not what the task works out by itself.
struct Disagreement {
    std::int64_t index;
    std::string prompt, answer, derived_answer;
};

/// Counts are of questions.
struct SplitAudit {
    Split split;
    std::int64_t read = 0;
    std::int64_t duplicates = 0;
    std::int64_t outside_choices = 0;
    std::vector<Conflict> conflicts = {};
    /// By earlier split: those with a context that it also has, and those that it has whole.
    std::map<std::string, std::int64_t> shared_contexts = {}, shared_questions = {};
    std::map<std::string, std::int64_t> answers = {}, unseen_words = {};
    std::map<std::string, double> shortcuts = {}, rivals = {};
    double chance = 0;
    bool from_files = false;
    std::int64_t derived = 0;  ///< that have a Question::derived_answer
    std::vector<Disagreement> disagreements = {};
    std::vector<Breakdown> breakdowns = {};
    std::vector<std::string> findings = {};  ///< a sentence for each thing that deserves a look
};

/// Reads at most `examples` of each split, as sample_of() picks them; 0 for all. For `by`, see
/// SliceAuditor.
std::vector<SplitAudit> audit(const RunSpec& spec, std::int64_t examples,
                              const std::vector<std::string>& by = {});

}  // namespace tomnn::host
