#include "report/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "manifest/manifest.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

std::string spelled(const Quantity& number) {
    if (number.unit == Unit::share) return fmt::format("{:.1f}%", 100 * number.value);
    if (number.unit == Unit::difference) return fmt::format("{:.1f} points", 100 * number.value);
    return std::abs(number.value) >= 100 ? fmt::format("{:.0f}", number.value)
                                         : fmt::format("{:.3g}", number.value);
}

Sentence on_training(const Run& run) {
    if (run.identity.has_outside_model())
        return {"This is an outside model: nothing is known here of what it was trained on."};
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

/// The sentences of some seeds on one subject. Each verdict is said once, in its commonest words.
class Chorus {
  public:
    void add(const std::vector<Sentence>& sentences) {
        ++seeds_;
        for (std::size_t place = 0; place < sentences.size(); ++place) {
            const Sentence& sentence = sentences[place];
            const auto same = std::ranges::find_if(voices_, [&](const Voice& voice) {
                return std::ranges::equal(voice.sum, sentence, same_words);
            });
            if (same == voices_.end()) {
                voices_.push_back({sentence, place});
                continue;
            }
            ++same->seeds;
            for (std::size_t at = 0; at < sentence.size(); ++at) {
                if (auto* sum = std::get_if<Quantity>(&same->sum[at]))
                    sum->value += std::get<Quantity>(sentence[at]).value;
            }
        }
    }

    void append_to(std::vector<std::string>& lines) {
        std::ranges::stable_sort(
            voices_, {}, [](const Voice& voice) { return std::pair(voice.place, -voice.seeds); });
        std::map<std::string, int> seeds_of;
        for (const Voice& voice : voices_) seeds_of[verdict_of(voice.sum)] += voice.seeds;
        for (const Voice& voice : voices_) {
            const int seeds = std::exchange(seeds_of[verdict_of(voice.sum)], 0);
            if (seeds == 0) continue;
            std::string& line = lines.emplace_back();
            for (const auto& part : voice.sum) {
                const auto* sum = std::get_if<Quantity>(&part);
                line += sum != nullptr ? spelled({sum->value / voice.seeds, sum->unit})
                                       : std::get<std::string>(part);
            }
            if (voice.seeds == seeds_) continue;
            line += fmt::format(
                " ({} of {} seeds{})", seeds, seeds_,
                voice.seeds < seeds ? fmt::format("; {} with this example", voice.seeds) : "");
        }
    }

  private:
    struct Voice {
        Sentence sum;
        std::size_t place;
        int seeds = 1;
    };
    static std::string verdict_of(const Sentence& sentence) {
        std::string words;
        for (const auto& part : sentence)
            words += std::holds_alternative<std::string>(part) ? std::get<std::string>(part) : "#";
        return words.substr(0, words.find(": "));
    }
    static bool same_words(const Sentence::value_type& one, const Sentence::value_type& other) {
        if (one.index() != other.index()) return false;
        return std::holds_alternative<Quantity>(one) ||
               std::get<std::string>(one) == std::get<std::string>(other);
    }

    std::vector<Voice> voices_;
    int seeds_ = 0;
};

}  // namespace

std::vector<std::string> finding_of(const Group& group) {
    std::vector<std::string> lines;
    const auto add = [&](const auto& sentences_by) {
        Chorus chorus;
        for (const Run* run : group.runs) chorus.add(sentences_by(*run));
        chorus.append_to(lines);
    };
    add([](const Run& run) { return std::vector<Sentence>(1, on_training(run)); });
    const auto evaluators = host::parse_value(group.runs[0]->identity.settings.at("evaluators"));
    for (const std::string& evaluator : host::texts_in(evaluators.value_or(false))) {
        add([&](const Run& run) { return sentences_of(run, evaluator); });
    }
    return lines;
}

std::string summary_text(const std::vector<Run>& runs) {
    constexpr std::size_t most_told = 8;
    const std::vector<Group> groups = group_runs(runs);
    if (groups.empty()) return "";
    std::string text = render(default_table(runs), "text");
    for (const Group& group : std::span(groups).first(std::min(most_told, groups.size()))) {
        text += "\n";
        if (runs.size() > 1) {
            text += fmt::format("For {}{}:\n", printable(group.title()),
                                group.runs.size() > 1
                                    ? fmt::format(", as means over {} seeds, each judged by itself",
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

}  // namespace tomnn::report
