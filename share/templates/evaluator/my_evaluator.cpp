// How often is the model sure of itself, and how often is it right when it is?

#include <algorithm>
#include <map>
#include <tomnn/plugin.hpp>

namespace {

using namespace tomnn;

class Confidence : public Evaluator {
  public:
    static Options options() {
        return {
            Option::number("threshold", 0.9, "The probability that counts as sure.").range(0, 1)};
    }

    explicit Confidence(const EvaluatorSetup& setup)
        : threshold_(setup.settings.number("threshold")) {}

    void observe(const Observation& seen) override {
        const bool sure = std::ranges::max(seen.prediction.probabilities) >= threshold_;
        sure_[seen.split.name].add(sure ? 1 : 0, seen.cluster);
        if (sure) right_[seen.split.name].add(seen.correct() ? 1 : 0, seen.cluster);
    }

    // evaluation.predictor() answers questions of your own, if you need more than you observed.
    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            metrics.push_back({split.name, "all", "sure", sure_[split.name].proportion()});
            metrics.push_back(
                {split.name, "all", "right_if_sure", right_[split.name].proportion()});
        }
        return metrics;
    }

  private:
    double threshold_;
    std::map<std::string, Tally> sure_, right_;
};

}  // namespace

TOMNN_EVALUATOR(Confidence, "my_evaluator", "Accuracy where the model is sure")
