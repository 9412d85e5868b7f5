// Activation patching. The model reads the first story of a pair, with one token's input to one
// layer taken from the second. The effect is how far that moves the log-odds of the second's answer
// against the first's.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "tomnn/findings.hpp"
#include "tomnn/inside.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"

namespace {

using namespace tomnn;

/// Examples that are tried for each pair that is wanted.
constexpr std::int64_t tries_per_pair = 16;

struct Patched {
    std::vector<std::string> tokens;           // "a → b" where the stories differ
    double whole;                              // the effect of reading the second story instead
    std::vector<std::vector<double>> effects;  // by layer and token
};

/// None unless the pair has two answers among the same choices, and as many tokens in each story.
std::optional<Patched> patch(const Pair& pair, Predictor& model) {
    const Question &first = pair.first.questions.at(0), &second = pair.second.questions.at(0);
    const std::size_t from = std::ranges::find(first.choices, first.answer) - first.choices.begin();
    const std::size_t to = std::ranges::find(first.choices, second.answer) - first.choices.begin();
    if (from == to || std::max(from, to) == first.choices.size() || first.choices != second.choices)
        return std::nullopt;
    Patched patched{model.record(pair.first, 0).tokens, 0, {}};
    Recording source = model.record(pair.second, 0);
    const std::int64_t tokens = std::ssize(source.tokens);
    if (std::ssize(patched.tokens) != tokens) return std::nullopt;
    std::erase_if(source.activations, [](const Activation& one) {
        return one.site.tap != residual_tap || one.site.call > 0;
    });
    source.activations.pop_back();  // what leaves the last layer enters none

    // Before the stories part, there is nothing to change.
    const std::int64_t parting =
        std::ranges::mismatch(patched.tokens, source.tokens).in1 - patched.tokens.begin();
    std::vector<Trial> trials{{&pair.first}, {&pair.second}};
    for (const Activation& layer : source.activations) {
        const std::int64_t width = std::ssize(layer.values) / tokens;
        for (std::int64_t token = parting; token < tokens; ++token) {
            trials.push_back({&pair.first,
                              0,
                              {{layer.site, token, Edit::all,
                                std::span(layer.values).subspan(token * width, width)}}});
        }
    }
    std::vector<double> odds;
    for (const Prediction& prediction : model.predict_with(trials)) {
        odds.push_back(std::log(prediction.probabilities[to]) -
                       std::log(prediction.probabilities[from]));
        if (!std::isfinite(odds.back())) return std::nullopt;
    }
    patched.whole = odds[1] - odds[0];
    patched.effects.assign(source.activations.size(), std::vector<double>(tokens));
    std::size_t next = 2;
    for (std::vector<double>& layer : patched.effects) {
        for (std::int64_t token = parting; token < tokens; ++token)
            layer[token] = odds[next++] - odds[0];
    }
    for (std::int64_t token = parting; token < tokens; ++token) {
        if (patched.tokens[token] != source.tokens[token])
            patched.tokens[token] += " → " + source.tokens[token];
    }
    return patched;
}

class Patching : public Evaluator {
  public:
    static Options options() {
        return {Option::integer("pairs", 16, "At most this many pairs of each kind in each split.")
                    .range(1, 1e4)};
    }
    explicit Patching(const EvaluatorSetup& setup)
        : wanted_(setup.settings.integer("pairs")), random_(setup.seed) {}

    std::vector<Metric> finish(Evaluation& evaluation) override {
        if (!require_open_model(evaluation, "patching")) return {};
        Predictor& model = evaluation.predictor();
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            for (const std::string& kind : evaluation.task().pair_kinds(split))
                study(evaluation, model, split, kind, metrics);
        }
        if (metrics.empty()) {
            evaluation.warn(
                "patching: needs pairs of stories with as many tokens, and two answers among the "
                "same choices");
        } else {
            evaluation.save("pairs.jsonl", lines_);
        }
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& /*splits*/,
                 Account& account) const override {
        account.draw(plot_);
        const Metric* strongest = nullptr;
        for (const Metric& metric : metrics) {
            if (metric.name == "whole_effect" &&
                (strongest == nullptr || metric.estimate.value > strongest->estimate.value))
                strongest = &metric;
        }
        if (strongest == nullptr) return;
        const std::string pairs =
            fmt::format("the {} pairs of {}",
                        strongest->slice.substr(strongest->slice.find('=') + 1), strongest->split);
        const Quantity whole = quantity_of(*strongest, Unit::plain);
        if (!(strongest->estimate.low > 0) || whole.value < 1) {
            return account.say(
                {"Patching has little to trace: the second story moves the log-odds by at most ",
                 whole, " nats, in " + pairs + "."});
        }
        Sentence sentence{"In " + pairs + " the second story moves the log-odds by ", whole,
                          " nats; patching the best one token gives "};
        const std::string prefix = strongest->slice + "/layer=";
        std::vector<Quantity> layers;
        for (const Metric& metric : metrics) {
            if (metric.name == "best_effect" && metric.split == strongest->split &&
                metric.slice.starts_with(prefix))
                layers.push_back(quantity_of(metric, Unit::plain));
        }
        sentence.insert(sentence.end(), {layers.front(), " before the first layer and ",
                                         layers.back(), " before the last."});
        account.say(sentence);
    }

  private:
    void study(const Evaluation& evaluation, Predictor& model, const Split& split,
               const std::string& kind, std::vector<Metric>& metrics) {
        const Task& task = evaluation.task();
        const Permutation order(split.examples, random_.stream(split.name));
        Tally whole;
        std::map<std::size_t, Tally> best;                             // by layer
        std::map<std::pair<std::size_t, std::size_t>, Tally> effects;  // and tokens from the end
        for (std::int64_t rank = 0;
             rank < std::min(split.examples, wanted_ * tries_per_pair) && whole.count() < wanted_;
             ++rank) {
            const auto pair = task.pair(split, kind, order(rank));
            if (!pair || evaluation.was_trained_on(pair->first) ||
                evaluation.was_trained_on(pair->second))
                continue;
            const auto patched = patch(*pair, model);
            if (!patched) continue;
            if (whole.count() == 0)
                add_panel(fmt::format("{}, a {} pair", split.name, kind), *patched);
            add_line(split, kind, *pair, *patched);
            const std::string cluster =
                cluster_of(task, split, order(rank), pair->first, pair->first.questions[0]);
            whole.add(patched->whole, cluster);
            for (std::size_t layer = 0; layer < patched->effects.size(); ++layer) {
                const std::vector<double>& row = patched->effects[layer];
                best[layer].add(std::ranges::max(row), cluster);
                for (std::size_t back = 0; back < row.size(); ++back)
                    effects[{layer, back}].add(row[row.size() - 1 - back], cluster);
            }
        }
        if (whole.count() == 0) return;
        metrics.push_back({split.name, "pair=" + kind, "whole_effect", whole.mean()});
        for (const auto& [layer, tally] : best)
            metrics.push_back({split.name, fmt::format("pair={}/layer={}", kind, layer),
                               "best_effect", tally.mean()});
        for (const auto& [place, tally] : effects) {
            metrics.push_back(
                {split.name,
                 fmt::format("pair={}/layer={}/back={}", kind, place.first, place.second), "effect",
                 tally.mean()});
        }
    }

    void add_panel(const std::string& title, const Patched& patched) {
        for (std::size_t layer = 0; layer < patched.effects.size(); ++layer) {
            for (std::size_t token = 0; token < patched.tokens.size(); ++token) {
                plot_.data.push_back({title,
                                      fmt::format("layer {}", layer),
                                      patched.tokens[token],
                                      {"", "", "", {patched.effects[layer][token]}}});
            }
        }
    }

    void add_line(const Split& split, const std::string& kind, const Pair& pair,
                  const Patched& patched) {
        nlohmann::ordered_json line{{"split", split.name}, {"kind", kind}};
        for (const auto& [name, story] :
             {std::pair{"first", &pair.first}, {"second", &pair.second}}) {
            line[name] = {{"context", story->context},
                          {"prompt", story->questions[0].prompt},
                          {"answer", story->questions[0].answer}};
        }
        line["tokens"] = patched.tokens;
        line["whole_effect"] = patched.whole;
        line["effects"] = patched.effects;
        lines_ += line.dump() + "\n";
    }

    std::int64_t wanted_;
    Random random_;
    std::string lines_;
    Plot plot_{"patching",
               "Activation patching",
               "The model reads the first story of a pair, with one token's input to one layer "
               "taken from the second. "
               "Blue moves it towards the second's answer. Each panel is the first pair of its "
               "kind, on a scale of its own.",
               Form::grid,
               "token",
               "change in log-odds (nats)",
               Unit::plain};
};

}  // namespace

TOMNN_EVALUATOR(Patching, "patching",
                "Activation patching between the stories of a pair, by layer and token")
