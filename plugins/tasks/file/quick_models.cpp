#include "quick_models.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "loading.hpp"
#include "tomnn/random.hpp"
#include "tomnn/text.hpp"
#include "tomnn/words.hpp"

namespace data_file {
namespace {

using tomnn::Random;
using Hashes = std::vector<std::uint64_t>;
using Sample = std::vector<const Item*>;

enum class Part : std::uint8_t { choices, question, words };
const std::map<Part, std::string> rule_names{{Part::choices, "choices_only"},
                                             {Part::question, "question_only"},
                                             {Part::words, "bag_of_words"}};

constexpr std::size_t fewest_stories = 40, most_questions = 20000, most_known_answers = 32,
                      folds = 5;

/// Sorted, and with repeats.
Hashes word_hashes(std::string_view text) {
    Hashes hashes;
    const std::string lower = tomnn::lower_case(text);
    for (const std::string_view word : tomnn::split_words(lower, tomnn::WordBreaks::unicode))
        hashes.push_back(Random(0).stream(word).next());
    std::ranges::sort(hashes);
    return hashes;
}

/// One question, as a quick model sees it.
struct Seen {
    struct Choice {
        const std::string* text;
        std::uint64_t identity;
        Hashes features;  ///< beside the pairs of its identity with each word
    };
    Hashes words;
    std::vector<Choice> choices;
    std::size_t answer;  ///< past the end if it is none of them
};

Seen as_seen(const Item& item, Part part, const std::vector<std::string>& known_answers) {
    const tomnn::Question& question = item.example.questions[0];
    const std::vector<std::string>& choices =
        question.choices.empty() ? known_answers : question.choices;
    Seen seen{
        {},
        {},
        static_cast<std::size_t>(std::ranges::find(choices, question.answer) - choices.begin())};
    if (part != Part::choices)
        seen.words = word_hashes(part == Part::words ? item.example.context + " " + question.prompt
                                                     : question.prompt);
    for (const std::string& text : choices) {
        const Random own = Random(0).stream(text);
        Seen::Choice choice{&text, Random(own).next(), {}};
        const auto add = [&](std::uint64_t kind, std::uint64_t value) {
            choice.features.push_back(Random(kind).stream(value).next());
        };
        add(0, choice.identity);
        const Hashes words = word_hashes(text);
        if (part == Part::choices) {
            for (const std::uint64_t word : words) add(1, word);
            add(2, seen.choices.size());
            add(3, std::ranges::count_if(choices, [&](const std::string& other) {
                    return other.size() > text.size();
                }));
        } else if (!words.empty()) {
            std::size_t found = 0, fewest = SIZE_MAX;
            for (const std::uint64_t word : words) {
                const std::size_t times = std::ranges::equal_range(seen.words, word).size();
                found += times > 0 ? 1 : 0;
                fewest = std::min(fewest, times);
            }
            add(4, 4 * found / words.size());
            add(5, std::min<std::size_t>(fewest, 8));
        }
        seen.choices.push_back(std::move(choice));
    }
    seen.words.erase(std::ranges::unique(seen.words).begin(), seen.words.end());
    return seen;
}

/// A softmax over the choices, with hashed features, trained by AdaGrad.
class QuickModel {
  public:
    QuickModel(Part part, Sample training) : part_(part) {
        constexpr std::size_t epochs = 4, most_work = 20'000'000;
        Random random(0);
        random.shuffle(training);
        training.resize(std::min(training.size(), most_questions));
        note_known_answers(training);
        std::vector<Seen> questions;
        for (std::size_t work = 0;
             questions.size() < training.size() && work < most_work / epochs;) {
            const Seen& seen =
                questions.emplace_back(as_seen(*training[questions.size()], part, known_answers_));
            work += seen.choices.size() * (seen.words.size() + 4);
        }
        for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
            for (const Seen& seen : questions) learn(seen);
            random.shuffle(questions);
        }
    }

    /// Several on a tie.
    tomnn::Rule answer(const Item& item) {
        const Seen seen = as_seen(item, part_, known_answers_);
        const std::vector<float> scores = scores_of(seen);
        tomnn::Rule rule{rule_names.at(part_), {}};
        for (std::size_t at = 0; at < scores.size(); ++at) {
            if (scores[at] == std::ranges::max(scores))
                rule.answers.push_back(*seen.choices[at].text);
        }
        return rule;
    }

  private:
    struct Weight {
        float value = 0, squared_gradients = 0.1F;
    };

    /// For questions without choices: the commonest answers.
    void note_known_answers(const Sample& training) {
        std::map<std::string, int> counts;
        for (const Item* item : training) {
            const std::string& answer = item->example.questions[0].answer;
            if (counts[answer]++ == 0) known_answers_.push_back(answer);
        }
        std::ranges::stable_sort(known_answers_, std::greater(),
                                 [&](const std::string& answer) { return counts[answer]; });
        known_answers_.resize(std::min(known_answers_.size(), most_known_answers));
    }

    template <class Visit>
    void each_weight(const Seen& seen, const Seen::Choice& choice, const Visit& visit) {
        for (const std::uint64_t feature : choice.features) visit(weights_[feature % size], 1.0F);
        const float share = 1 / std::sqrt(static_cast<float>(seen.words.size() + 1));
        for (const std::uint64_t word : seen.words)
            visit(weights_[Random::scramble(word + 3 * choice.identity) % size], share);
    }

    std::vector<float> scores_of(const Seen& seen) {
        std::vector<float> scores(seen.choices.size());
        for (std::size_t at = 0; at < scores.size(); ++at)
            each_weight(seen, seen.choices[at], [&](const Weight& weight, float input) {
                scores[at] += weight.value * input;
            });
        return scores;
    }

    void learn(const Seen& seen) {
        constexpr float rate = 0.5F;
        if (seen.answer >= seen.choices.size()) return;
        std::vector<float> shares = scores_of(seen);
        const float top = std::ranges::max(shares);
        for (float& share : shares) share = std::exp(share - top);
        const float total = std::accumulate(shares.begin(), shares.end(), 0.0F);
        for (std::size_t at = 0; at < shares.size(); ++at) {
            const float error = shares[at] / total - (at == seen.answer ? 1.0F : 0.0F);
            each_weight(seen, seen.choices[at], [&](Weight& weight, float input) {
                weight.squared_gradients += error * error * input * input;
                weight.value -= rate * error * input / std::sqrt(weight.squared_gradients);
            });
        }
    }

    static constexpr std::size_t size = 1 << 18;
    Part part_;
    std::vector<std::string> known_answers_;
    std::vector<Weight> weights_ = std::vector<Weight>(size);
};

/// Without choices or without stories, one of the models would see nothing, or all.
std::vector<Part> parts_of(const Items& items) {
    std::vector<Part> parts{Part::words};
    if (std::ranges::any_of(items, [](const Item& item) { return !item.example.context.empty(); }))
        parts.push_back(Part::question);
    if (std::ranges::any_of(
            items, [](const Item& item) { return !item.example.questions[0].choices.empty(); }))
        parts.push_back(Part::choices);
    return parts;
}

}  // namespace

std::vector<std::vector<tomnn::Rule>> quick_model_rules(const Items& scored, const Items& training,
                                                        const std::string& cluster_tag) {
    Hashes keys;
    for (const Item& item : scored) keys.push_back(cluster_key(item, cluster_tag));
    const std::set<std::uint64_t> own(keys.begin(), keys.end());
    std::set<std::uint64_t> others;
    Sample elsewhere;
    for (const Item& item : training) {
        const std::uint64_t key = cluster_key(item, cluster_tag);
        if (own.contains(key)) continue;
        others.insert(key);
        elsewhere.push_back(&item);
    }
    std::vector<std::vector<tomnn::Rule>> rules(scored.size());
    const std::size_t parts = others.size() >= fewest_stories ? 1 : folds;
    for (std::size_t fold = 0; fold < parts && (parts == 1 || own.size() >= fewest_stories);
         ++fold) {
        Sample rest = parts == 1 ? elsewhere : Sample();
        for (std::size_t at = 0; at < scored.size(); ++at) {
            if (keys[at] % parts != fold) rest.push_back(&scored[at]);
        }
        for (const Part part : parts_of(scored)) {
            QuickModel model(part, rest);
            for (std::size_t at = 0; at < scored.size(); ++at) {
                if (keys[at] % parts == fold) rules[at].push_back(model.answer(scored[at]));
            }
        }
    }
    return rules;
}

}  // namespace data_file
