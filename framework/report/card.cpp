// Makes a card's entries from runs, and stores them.

#include "report/card.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/comparison.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CardScore, split, title, accuracy, low, high, chance,
                                   best_shortcut, shortcut_high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CardEntry, model, skill, version, seeds, parameters, terms,
                                   tuned, scores)

namespace {

fs::path kept_baselines_file(const fs::path& output) { return output / "baselines.json"; }

/// Whether the key can change a score, and is no part of the model.
bool is_term(const std::string& key) {
    static const std::set<std::string> of_the_machine{
        "train.accumulation",  "train.activation_checkpointing",
        "train.check_model",   "train.checkpoint_every",
        "train.deterministic", "train.device",
        "train.keep_every",    "train.log_every",
        "train.precision",     "train.start_from",
        "train.tuned"};
    return host::is_task_key(key) || key.starts_with("vocabulary.") || key == "model.parameters" ||
           (key.starts_with("train.") && !of_the_machine.contains(key));
}

host::Description terms_of(const Run& run) {
    host::Description terms;
    const host::Description& defaults = run.identity.defaults;
    for (const auto& [key, value] : run.identity.fingerprint) {
        if (is_term(key) && (!defaults.contains(key) || defaults.at(key) != value))
            terms[key] = value;
    }
    for (const auto& [key, values] : grid_of(run)) {
        if (is_term(key)) terms[key] = fmt::format("the best of {}", fmt::join(values, ", "));
    }
    if (run.earlier_steps > 0) terms["the steps before"] = std::to_string(run.earlier_steps);
    return terms;
}

std::string model_of(const Run& run) {
    std::vector<std::string> keys = run.setting_keys();
    std::erase_if(keys, [](const std::string& key) {
        return key == "variant" || key == "stage" || host::is_task_key(key);
    });
    add_once<std::string>(keys, "model.mixers");
    std::erase(keys, "model.plugin");
    const std::string plugin = label_of(run, {"model.plugin"}), rest = label_of(run, keys, true);
    return rest.empty() ? plugin : fmt::format("{} ({})", plugin, rest);
}

/// Its variant, with the keys of its task that a sweep moves.
std::string skill_of(const Run& run) {
    std::vector<std::string> keys = run.setting_keys();
    std::erase_if(
        keys, [](const std::string& key) { return key != "variant" && !host::is_task_key(key); });
    return label_of(run, keys.empty() ? std::vector<std::string>{"task.plugin"} : keys, true);
}

CardEntry entry_of(const Group& group) {
    const Run& run = *group.runs[0];
    const host::Json version =
        host::read_json_or_empty(run.folder.provenance()).value("version", host::Json());
    CardEntry entry{model_of(run),
                    skill_of(run),
                    version.is_string() ? version.get<std::string>() : "unknown",
                    std::ssize(group.runs),
                    run.parameters,
                    terms_of(run),
                    {},
                    {}};
    for (const std::string& key : run.tuned()) entry.tuned[key] = shown_value(run, key);
    for (const host::ScoredSplit& split : run.splits) {
        const std::optional<Estimate> accuracy = group.estimate(split.name, {});
        if (!accuracy || split.role != "test") continue;
        const auto level = [&](const char* metric) {
            return group.estimate(split.name, {metric}).value_or(Estimate{0});
        };
        const Estimate shortcut = level("best_shortcut");
        const bool bounded = !std::isnan(accuracy->low) && !std::isnan(accuracy->high);
        entry.scores.push_back(
            {split.name, split.note.title.empty() ? split.name : split.note.title, accuracy->value,
             bounded ? accuracy->low : 0, bounded ? accuracy->high : 1, level("chance").value,
             shortcut.value, std::fmax(shortcut.value, shortcut.high)});
    }
    return entry;
}

std::vector<CardEntry> entries_of(const std::vector<Group>& groups) {
    std::vector<CardEntry> entries;
    for (const TaskGroups& task : tasks_of(groups, /*mixtures_apart=*/false))
        std::ranges::transform(task.groups, std::back_inserter(entries), entry_of);
    std::erase_if(entries, [](const CardEntry& entry) { return entry.scores.empty(); });
    return entries;
}

/// An entry on each line.
std::string text_of(const std::vector<std::string>& names, const std::vector<CardEntry>& baselines,
                    const std::vector<CardEntry>& own) {
    const auto lines = [](const std::vector<CardEntry>& entries) {
        std::vector<std::string> all;
        all.reserve(entries.size());
        for (const CardEntry& entry : entries) all.push_back("\n" + host::dump(entry));
        return fmt::to_string(fmt::join(all, ","));
    };
    return fmt::format("{{\"names\":{},\n\"baselines\":[{}],\n\"own\":[{}]}}\n", host::dump(names),
                       lines(baselines), lines(own));
}

Card read_card(const fs::path& file) {
    constexpr std::size_t most_bytes = 1 << 26;
    try {
        const host::Json stored = host::Json::parse(read_text(file, most_bytes));
        return {stored.at("own"), stored.at("names"), stored.at("baselines")};
    } catch (const host::Json::exception& error) {
        throw InputError(
            fmt::format("{} is not a card.json of tomnn's: {:.200}", file.string(), error.what()));
    }
}

}  // namespace

Card stored_baselines(const host::CardOptions& options) {
    Card card;
    for (const auto& [name, keys] : options.baselines) card.names.push_back(name);
    if (options.results.empty()) return card;
    try {
        card.baselines = read_card(options.results).baselines;
    } catch (const InputError& error) {
        throw InputError(
            fmt::format("{}: card.results: {}; name the card.json of a run with --rerun-baselines, "
                        "or \"\" for none",
                        options.origin, error.what()));
    }
    std::erase_if(card.baselines,
                  [&](const CardEntry& entry) { return !options.baselines.contains(entry.model); });
    return card;
}

void keep_baselines(const Card& card, const fs::path& output) {
    host::write_file(kept_baselines_file(output), text_of(card.names, card.baselines, {}));
}

bool is_suite(const fs::path& output) { return fs::exists(kept_baselines_file(output)); }

fs::path baseline_folder(const fs::path& output, const std::string& name) {
    return output / "baselines" / host::file_name_for(name);
}

std::optional<Card> card_of(const std::vector<Group>& groups, const fs::path& output) {
    if (!is_suite(output)) return std::nullopt;
    Card card = read_card(kept_baselines_file(output));
    card.own = entries_of(groups);
    for (const std::string& name : card.names) {
        const fs::path folder = baseline_folder(output, name);
        if (!fs::exists(host::index_file(folder))) continue;
        const std::vector<Run> runs = load_runs({folder});
        for (CardEntry& entry : entries_of(group_runs(runs))) {
            entry.model = name;
            std::erase_if(card.baselines, [&](const CardEntry& stored) {
                return stored.model == name && stored.skill == entry.skill;
            });
            card.baselines.push_back(std::move(entry));
        }
    }
    return card.own.empty() ? std::nullopt : std::optional(card);
}

void write_card(const Card& card, const fs::path& output) {
    host::write_file(output / "card.json", text_of(card.names, card.baselines, card.own));
    host::write_file(output / "card.csv", render(tidy_card(card), "csv"));
    host::write_file(output / "figures" / "card.tex", render(card_table(card), "latex"),
                     host::Sync::never);
}

}  // namespace tomnn::report
