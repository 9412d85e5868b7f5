#pragma once

// The report card: what a model can and cannot do in a suite, beside the baselines.

#include "manifest/card.hpp"
#include "report/records.hpp"
#include "report/table.hpp"

namespace tomnn::report {

/// One model's accuracy on one split.
struct CardScore {
    std::string split, title;
    double accuracy, low, high;
    double chance, best_shortcut;
    double shortcut_high;  ///< the upper end of its interval
};

/// One model on one skill, as card.json holds it.
struct CardEntry {
    std::string model, skill;
    std::string version;  ///< of the tomnn that trained it
    std::int64_t seeds, parameters;
    /// The settings, other than the model's and the defaults, that make it a fair comparison.
    host::Description terms;
    host::Description tuned;
    std::vector<CardScore> scores;
};

struct Card {
    std::vector<CardEntry> own;
    std::vector<std::string> names;  ///< of the baselines
    std::vector<CardEntry> baselines;
};

/// The stored baselines that a manifest names, and nothing of its own yet.
Card stored_baselines(const host::CardOptions& options);
/// Makes `output` a suite's, whose report has a card.
void keep_baselines(const Card& card, const fs::path& output);
bool is_suite(const fs::path& output);
/// Where --rerun-baselines runs one.
fs::path baseline_folder(const fs::path& output, const std::string& name);

/// None unless `output` is a suite's and some of `groups` have scores. Baselines that have been run
/// there take the place of the stored ones.
std::optional<Card> card_of(const std::vector<Group>& groups, const fs::path& output);
/// card.json, card.csv and figures/card.tex.
void write_card(const Card& card, const fs::path& output);

/// What each model of the folder can do, partly does and cannot do.
std::vector<std::string> card_sentences(const Card& card);
/// Where a baseline was not given the same, or has no score.
std::vector<std::string> card_cautions(const Card& card);
/// A row for each split, and a column for each model.
Table card_table(const Card& card);
/// All of those, for a terminal.
std::string card_text(const Card& card);
/// For programs: a row for each model and split.
Table tidy_card(const Card& card);

}  // namespace tomnn::report
