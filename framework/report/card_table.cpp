// What a card says.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/card.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

constexpr double solved_from = 0.9;

/// "yes", "partly", "no" or, where a shortcut does as well as a high score, "unproven".
std::string card_verdict(const CardScore& score) {
    const bool beats_shortcuts = score.low > std::max(score.chance, score.shortcut_high);
    if (score.accuracy >= solved_from) return beats_shortcuts ? "yes" : "unproven";
    return beats_shortcuts ? "partly" : "no";
}

const CardEntry* entry_for(const std::vector<CardEntry>& entries, const std::string& model,
                           const std::string& skill) {
    const auto found = std::ranges::find_if(entries, [&](const CardEntry& entry) {
        return entry.model == model && entry.skill == skill;
    });
    return found != entries.end() ? &*found : nullptr;
}

/// The keys on which two entries differ.
std::set<std::string> unequal_keys(const CardEntry& one, const CardEntry& other) {
    std::vector<std::pair<std::string, std::string>> differing;
    std::ranges::set_symmetric_difference(one.terms, other.terms, std::back_inserter(differing));
    std::set<std::string> keys;
    for (const auto& [key, value] : differing) keys.insert(key);
    return keys;
}

/// Null also if it was of another task, which only has the same name.
const CardEntry* baseline_for(const Card& card, const std::string& name, const CardEntry& own) {
    const CardEntry* entry = entry_for(card.baselines, name, own.skill);
    const auto shapes_task = [](const std::string& key) {
        return host::is_task_key(key) || key.starts_with("vocabulary.");
    };
    return entry != nullptr && std::ranges::none_of(unequal_keys(*entry, own), shapes_task)
               ? entry
               : nullptr;
}

/// The first of the folder's own entries for each skill.
std::vector<const CardEntry*> skills_of(const Card& card) {
    std::vector<const CardEntry*> firsts;
    for (const CardEntry& entry : card.own) {
        if (std::ranges::count(firsts, entry.skill, &CardEntry::skill) == 0)
            firsts.push_back(&entry);
    }
    return firsts;
}

std::vector<std::string> models_of(const Card& card) {
    std::vector<std::string> models;
    for (const CardEntry& entry : card.own) add_once(models, entry.model);
    return models;
}

const CardScore* score_in(const CardEntry* entry, const std::string& split) {
    if (entry == nullptr) return nullptr;
    const auto found = std::ranges::find(entry->scores, split, &CardScore::split);
    return found != entry->scores.end() ? &*found : nullptr;
}

std::string in_points(double share) { return fmt::format("{:.1f}", 100 * share); }

std::string card_note(const Card& card) {
    std::set<std::string> versions;
    std::set<std::int64_t> seeds;
    for (const CardEntry& entry : card.baselines) versions.insert(entry.version);
    for (const auto* entries : {&card.own, &card.baselines}) {
        for (const CardEntry& entry : *entries) seeds.insert(entry.seeds);
    }
    std::string note = fmt::format(
        "Accuracy in percent, at this size and this budget of steps. A verdict is yes from {:.0f}, "
        "and partly below that, if the 95% interval lies above chance and that of the best "
        "shortcut. "
        "card.csv has the intervals. ",
        100 * solved_from);
    note += seeds == std::set<std::int64_t>{1}
                ? "Each number is of one seed, and another seed may differ by far more than the "
                  "interval."
                : fmt::format("Each number is a mean over {} seeds.", fmt::join(seeds, " or "));
    if (!versions.empty())
        note +=
            fmt::format(" The baselines were trained by tomnn {}.", fmt::join(versions, " and "));
    return note;
}

}  // namespace

std::vector<std::string> card_sentences(const Card& card) {
    std::vector<std::string> sentences;
    for (const std::string& model : models_of(card)) {
        for (const auto& [verdict, words] :
             {std::pair{"yes", "can do"},
              {"partly", "can partly do"},
              {"unproven", "scores well, but no better than a shortcut, on"},
              {"no", "cannot do"}}) {
            std::vector<std::string> skills;
            for (const CardEntry& entry : card.own) {
                std::vector<std::string> titles;
                for (const CardScore& score : entry.scores) {
                    if (entry.model == model && card_verdict(score) == verdict)
                        titles.push_back(score.title);
                }
                if (titles.empty()) continue;
                skills.push_back(
                    titles.size() == entry.scores.size()
                        ? entry.skill
                        : fmt::format("{} ({})", entry.skill, fmt::join(titles, ", ")));
            }
            if (!skills.empty())
                sentences.push_back(
                    fmt::format("{} {}: {}.", model, words, fmt::join(skills, "; ")));
        }
    }
    return sentences;
}

std::vector<std::string> card_cautions(const Card& card) {
    std::set<std::string> keys;
    std::vector<std::string> absent;
    for (const CardEntry& own : card.own) {
        for (const std::string& name : card.names) {
            if (const CardEntry* baseline = baseline_for(card, name, own)) {
                keys.merge(unequal_keys(*baseline, own));
            } else {
                add_once(absent, own.skill);
            }
        }
    }
    std::vector<std::string> cautions;
    if (!keys.empty()) {
        cautions.push_back(fmt::format(
            "The scores in brackets are no fair comparison, since those baselines differ in {}.",
            fmt::join(keys, ", ")));
    }
    if (!absent.empty()) {
        cautions.push_back(fmt::format("Some baselines have no score with these settings of {}.",
                                       fmt::join(absent, ", ")));
    }
    if (!cautions.empty())
        cautions.back() += " --rerun-baselines trains them as this model was trained.";
    return cautions;
}

Table card_table(const Card& card) {
    const std::vector<std::string> models = models_of(card);
    Table table{.header = {"skill", "test"}, .label_columns = 2, .note = card_note(card)};
    for (const std::string& model : models)
        table.header.insert(table.header.end(), {models.size() == 1 ? "yours" : model, "verdict"});
    table.header.insert(table.header.end(), card.names.begin(), card.names.end());
    table.header.emplace_back("shortcut");
    for (const CardEntry* first : skills_of(card)) {
        for (const CardScore& test : first->scores) {
            std::vector<std::string> row{first->skill, test.title};
            const auto add = [&](const CardScore* score, bool fair) {
                if (score == nullptr) return row.push_back("-");
                if (fair) table.tones[{table.rows.size(), row.size()}] = card_verdict(*score);
                row.push_back(fair ? in_points(score->accuracy)
                                   : "(" + in_points(score->accuracy) + ")");
            };
            for (const std::string& model : models) {
                const CardScore* score =
                    score_in(entry_for(card.own, model, first->skill), test.split);
                add(score, true);
                row.push_back(score != nullptr ? card_verdict(*score) : "-");
            }
            for (const std::string& name : card.names) {
                const CardEntry* baseline = baseline_for(card, name, *first);
                add(score_in(baseline, test.split),
                    std::ranges::all_of(card.own, [&](const CardEntry& own) {
                        return baseline == nullptr || own.skill != first->skill ||
                               own.terms == baseline->terms;
                    }));
            }
            row.push_back(in_points(std::max(test.chance, test.best_shortcut)));
            table.rows.push_back(std::move(row));
        }
    }
    return table;
}

std::string card_text(const Card& card) {
    std::string text = render(card_table(card), "text") + "\n";
    for (const auto& lines : {card_sentences(card), card_cautions(card)}) {
        for (const std::string& line : lines) text += wrapped(printable(line), "    ");
    }
    return text;
}

Table tidy_card(const Card& card) {
    Table table{{"model", "role", "skill", "split", "accuracy", "low", "high", "verdict", "chance",
                 "best_shortcut", "seeds", "parameters", "version", "differs_in"}};
    const auto add = [&](const CardEntry& entry, const char* role, const CardEntry& own) {
        for (const CardScore& score : entry.scores) {
            table.rows.push_back({entry.model, role, entry.skill, score.split,
                                  exact(score.accuracy), exact(score.low), exact(score.high),
                                  card_verdict(score), exact(score.chance),
                                  exact(score.best_shortcut), std::to_string(entry.seeds),
                                  std::to_string(entry.parameters), entry.version,
                                  fmt::to_string(fmt::join(unequal_keys(entry, own), " "))});
        }
    };
    for (const CardEntry& entry : card.own) add(entry, "own", entry);
    for (const std::string& name : card.names) {
        for (const CardEntry* own : skills_of(card)) {
            if (const CardEntry* baseline = baseline_for(card, name, *own))
                add(*baseline, "baseline", *own);
        }
    }
    return table;
}

}  // namespace tomnn::report
