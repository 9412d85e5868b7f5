
#include <fmt/format.h>

#include <cmath>

#include "report/comparison_tables.hpp"
#include "report/summary.hpp"
#include "store/migrate.hpp"

namespace tomnn::report {
namespace {

std::string spelled(const Quantity& number) {
    if (number.unit == Unit::share) return fmt::format("{:.1f}%", 100 * number.value);
    if (number.unit == Unit::difference) return fmt::format("{:.1f} points", 100 * number.value);
    return std::abs(number.value) >= 100 ? fmt::format("{:.0f}", number.value)
                                         : fmt::format("{:.3g}", number.value);
}

Sentence on_training(const Run& run) {
    if (run.identity.has_external_model())
        return {"This is an external model: nothing is known here of what it was trained on."};
    if (!run.validation_accuracy)
        return {"Nothing shows whether it mastered training: these weights were not validated."};
    const Quantity accuracy = share(*run.validation_accuracy);
    const std::string enough = fmt::format("{:.4g}%", 100 * run.mastery());
    if (!run.mastered()) {
        return {"It did not master training: validation is at ", accuracy,
                ", short of " + enough + ", so its tests say little."};
    }
    if (!run.mastered_at) return {"It mastered training: validation is at ", accuracy, "."};
    return {"It mastered training: validation is at ", accuracy,
            ", and reached " + enough + " by step ", Quantity{*run.mastered_at}, "."};
}

/// An evaluator that says nothing is given its first number.
std::vector<Sentence> sentences_of(const Run& run, const std::string& evaluator) {
    if (run.splits.empty()) return {};
    const auto own = std::ranges::find(run.explanations, evaluator, &host::Explanation::evaluator);
    if (own != run.explanations.end() && !own->sentences.empty()) return own->sentences;
    const auto row = std::ranges::find(run.rows, evaluator, &Row::evaluator);
    if (row == run.rows.end())
        return {{fmt::format("The evaluator {} gave no numbers.", evaluator)}};
    return {{fmt::format("The evaluator {} gives {}{} as ", evaluator, row->metric,
                         row->slice == "all" ? "" : " (" + row->slice + ")"),
             Quantity{row->estimate.value, row->unit},
             fmt::format(" on {}; results.csv has all its numbers.", row->split)}};
}

/// What one seed says on a subject.
struct Saying {
    const Run* run;
    Sentence sentence;
    std::size_t place;  ///< among that seed's sentences

    /// Its first `parts`, with "#" for each number.
    std::string words(std::size_t parts = SIZE_MAX) const {
        std::string text;
        for (const auto& part : std::span(sentence).first(std::min(parts, sentence.size())))
            text += std::holds_alternative<std::string>(part) ? std::get<std::string>(part) : "#";
        return text;
    }
    std::string verdict() const { return words().substr(0, words().find(": ")); }
};

/// The seeds that give one verdict. It is said once, in their commonest words.
struct Chorus {
    std::vector<Saying> sayings;

    /// What each seed has for the number at `part` of `example`, if it has it.
    std::vector<double> values_for(const Saying& example, std::size_t part,
                                   const std::string& evaluator) const {
        const auto& number = std::get<Quantity>(example.sentence[part]);
        std::vector<double> values;
        for (const Saying& saying : sayings) {
            if (saying.words(part + 1) == example.words(part + 1) && number.metric.empty()) {
                values.push_back(std::get<Quantity>(saying.sentence.at(part)).value);
            } else if (const Estimate* own = saying.run->find(
                           number.split, {number.metric, evaluator, number.slice})) {
                values.push_back(own->value);
            }
        }
        return values;
    }

    std::string line(const std::string& evaluator, std::size_t all_seeds) const {
        std::map<std::string, int> uses;
        for (const Saying& saying : sayings) ++uses[saying.words()];
        const Saying& example = *std::ranges::max_element(
            sayings, {}, [&](const Saying& one) { return uses.at(one.words()); });
        std::string text;
        std::size_t fewest = sayings.size();
        for (std::size_t part = 0; part < example.sentence.size(); ++part) {
            const auto* number = std::get_if<Quantity>(&example.sentence[part]);
            if (number == nullptr) {
                text += std::get<std::string>(example.sentence[part]);
                continue;
            }
            std::vector<double> values = values_for(example, part, evaluator);
            if (values.empty()) values = {number->value};
            fewest = std::min(fewest, values.size());
            text += spelled({mean_of(values).value, number->unit});
        }
        if (fewest == all_seeds) return text;
        const std::string source = fewest < sayings.size()
                                       ? fmt::format("; the last numbers are of {} of them", fewest)
                                       : "";
        return text + fmt::format(" ({} of {} seeds{})", sayings.size(), all_seeds, source);
    }
};

template <class Sentences>
void add_subject(const Group& group, const std::string& evaluator,
                 const Sentences& sentences_of_run, std::vector<std::string>& lines) {
    std::vector<std::string> verdicts;
    std::vector<Chorus> choruses;
    for (const Run* run : group.runs) {
        std::size_t place = 0;
        for (Sentence& sentence : sentences_of_run(*run)) {
            Saying saying{run, std::move(sentence), place++};
            const int chorus = add_once(verdicts, saying.verdict());
            choruses.resize(verdicts.size());
            choruses[chorus].sayings.push_back(std::move(saying));
        }
    }
    std::ranges::stable_sort(choruses, {}, [](const Chorus& chorus) {
        return std::pair(chorus.sayings[0].place, -std::ssize(chorus.sayings));
    });
    for (const Chorus& chorus : choruses)
        lines.push_back(chorus.line(evaluator, group.runs.size()));
}

/// On training, and on what the scores rest on.
std::vector<Sentence> opening_of(const Run& run) {
    std::vector<Sentence> sentences{on_training(run)};
    const host::Description& settings = run.identity.settings;
    const auto start = settings.find("model.initialization");
    const bool drawn_here =
        run.identity.stage() > 0 || host::unquoted(settings.at(host::start_key)).empty();
    if (start != settings.end() && host::unquoted(start->second) == "local" && drawn_here)
        sentences[0].emplace_back(" It began from the local start.");
    for (const std::string& reason : run.dropped) sentences.push_back({reason + "."});
    if (run.splits.empty()) sentences.push_back({"There is no score, since no test is left."});
    if (!leaves_out_trained_questions(run)) {
        sentences.push_back(
            {"An earlier tomnn scored it, with fewer shortcuts and without leaving out "
             "trained questions; 'tomnn evaluate' or 'tomnn score' gives today's scores."});
    }
    return sentences;
}

}  // namespace

std::vector<std::string> finding_of(const Group& group) {
    std::vector<std::string> lines;
    add_subject(group, host::training_evaluator, opening_of, lines);
    const auto evaluators = host::parse_value(group.runs[0]->identity.settings.at("evaluators"));
    for (const std::string& evaluator : host::texts_in(evaluators.value_or(false))) {
        add_subject(
            group, evaluator, [&](const Run& run) { return sentences_of(run, evaluator); }, lines);
    }
    return lines;
}

namespace {

void append(const Table& table, std::string& text) {
    if (!table.rows.empty()) text += (text.empty() ? "" : "\n") + render(table, "text");
}

std::string scores_and_findings(const std::vector<Run>& runs, const std::vector<Group>& groups) {
    constexpr std::size_t most_told = 8;
    std::string text;
    const auto add = [&](const Table& table) { append(table, text); };
    if (runs.size() == 1) add(run_table(runs[0]));
    if (runs.size() > 1) std::ranges::for_each(score_tables(groups), add);
    for (const Group& group : std::span(groups).first(std::min(most_told, groups.size()))) {
        if (!text.empty()) text += "\n";
        if (runs.size() > 1) {
            text += fmt::format(
                "For {}{}:\n", printable(group.title()),
                group.runs.size() > 1
                    ? fmt::format(", as means over {} seeds, or over those that share a verdict",
                                  group.runs.size())
                    : "");
        }
        for (const std::string& line : finding_of(group))
            text += (runs.size() > 1 ? "  " : "") + printable(line) + "\n";
    }
    if (groups.size() > most_told)
        text += fmt::format("\nThe report has the findings of {} more rows.\n",
                            groups.size() - most_told);
    return text;
}

}  // namespace

std::string summary_text(const std::vector<Run>& runs) {
    const std::vector<Group> groups = group_runs(runs);
    if (groups.empty()) return "";
    const Tasks tasks = tasks_of(groups);
    if (!is_comparison(tasks)) return scores_and_findings(runs, groups);
    const std::vector<Ranking> rankings = rankings_of(tasks);
    // On several tasks those would fill screens.
    std::string text = rankings.size() > 1 ? "" : scores_and_findings(runs, groups);
    append(budget_table(tasks_of(groups, /*mixtures_apart=*/false), false), text);
    for (const Table& table : ranking_tables(rankings, false)) append(table, text);
    if (!rankings.empty()) text += "\n";
    for (const Ranking& ranking : rankings) text += wrapped(ranking.sentence(), "    ");
    return text;
}

}  // namespace tomnn::report
