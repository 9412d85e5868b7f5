// An evaluator that is sound but for the fault that its option names.

#include <chrono>
#include <cmath>
#include <thread>

#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

class FaultyEvaluator : public Evaluator {
  public:
    static Options options() { return {Option::text("fault", "none", "")}; }
    explicit FaultyEvaluator(const EvaluatorSetup& setup) : fault_(setup.settings.text("fault")) {}

    void observe(const Observation& seen) override {
        if (fault_ == "minds_nan" && std::isnan(seen.prediction.probabilities[0])) {
            throw std::runtime_error("not a number");
        }
        length_.add(static_cast<double>(seen.question.prompt.size()), seen.cluster);
        right_.add(seen.correct() ? 1 : 0, seen.cluster);
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        static int calls = 0;
        if (fault_ == "silent") return {};
        if (fault_ == "throws") throw std::bad_alloc();
        if (fault_ == "stalls") {
            evaluation.save("stalled", "");
            while (true) std::this_thread::sleep_for(std::chrono::hours(1));
        }
        const std::string& split = evaluation.splits()[0].name;
        Metric length{split, "all", fault_ == "repeats" ? "right" : "length", length_.mean()};
        if (fault_ == "not_finite") length.estimate.value = std::nan("");
        if (fault_ == "outside_interval") length.estimate.value = length.estimate.high + 1;
        if (fault_ == "keeps_state") length.estimate.count = ++calls;
        return {length, {split, "all", "right", right_.proportion()}};
    }

  private:
    std::string fault_;
    Tally length_, right_;
};

}  // namespace

TOMNN_EVALUATOR(FaultyEvaluator, "faulty_evaluator", "Broken on purpose")
