#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "tomnn/findings.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"

namespace {

using namespace tomnn;

class Calibration : public Evaluator {
  public:
    static Options options() {
        return {Option::integer("bins", 15, "Equal bins of confidence, for the calibration error.")
                    .range(1, 1000)};
    }
    explicit Calibration(const EvaluatorSetup& setup) : bins_(setup.settings.integer("bins")) {}

    void observe(const Observation& seen) override {
        const std::vector<double>& probabilities = seen.prediction.probabilities;
        const double on_answer = probability_of_answer(seen.question, seen.prediction);
        const double on_choices = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
        Scores& scores = splits_[seen.split.name];
        // An answer outside the vocabulary has probability 0; the floor keeps the mean finite.
        scores.log_loss.add(-std::log(std::max(on_answer, 1e-30)), seen.cluster);
        if (seen.question.choices.empty()) return;
        scores.outside.add(std::max(1 - on_choices, 0.0), seen.cluster);
        const double confidence =
            on_choices == 0 ? 0 : std::ranges::max(probabilities) / on_choices;
        const auto bin = std::isnan(confidence)
                             ? 0
                             : static_cast<std::int64_t>(confidence * static_cast<double>(bins_));
        scores.overconfidence[std::min(bin, bins_ - 1)] += confidence - (seen.correct() ? 1 : 0);
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            const Scores& scores = splits_[split.name];
            const std::int64_t count = scores.outside.count();
            double error = 0;
            for (const auto& [bin, excess] : scores.overconfidence) error += std::abs(excess);
            metrics.push_back({split.name, "all", "log_loss", scores.log_loss.mean()});
            if (count == 0) continue;
            metrics.push_back({split.name,
                               "all",
                               "calibration_error",
                               {error / static_cast<double>(count), count}});
            metrics.push_back({split.name, "all", "outside_choices", scores.outside.proportion()});
        }
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& splits,
                 Account& account) const override {
        const Metric* worst = nullptr;
        for (const Split& split : tests_among(splits)) {
            const Metric* error = find_metric(metrics, split.name, "all", "calibration_error");
            if (error != nullptr &&
                (worst == nullptr || error->estimate.value > worst->estimate.value))
                worst = error;
        }
        if (worst == nullptr) return;
        account.say({"Its confidence is furthest from its accuracy on " + worst->split + ", by ",
                     quantity_of(*worst, Unit::difference), "."});
    }

  private:
    struct Scores {
        Tally log_loss, outside;
        std::map<std::int64_t, double> overconfidence;  // summed per bin
    };
    std::int64_t bins_;
    std::map<std::string, Scores> splits_;
};

}  // namespace

TOMNN_EVALUATOR(Calibration, "calibration",
                "Log loss, calibration error and probability outside the choices")
