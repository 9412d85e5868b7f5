#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/options.hpp"
#include "tomnn/statistics.hpp"
#include "tomnn/task.hpp"

namespace tomnn {

struct Prediction {
    /// Of each choice, under the softmax over the whole vocabulary; 0 for an unknown word. For
    /// a question without choices, that of its answer alone.
    std::vector<double> probabilities;
    /// The best choice. Empty on a tie or a NaN, and where the model cannot name one of the
    /// choices, so that none of these is ever scored as correct.
    std::string choice;
    /// The best token of the whole vocabulary, empty likewise; or what the model would write.
    std::string token;
    /// False if an outside model cannot spell a wrong choice. The host leaves such a question out.
    bool scorable = true;
};

/// Text in, probabilities out.
class Predictor {
  public:
    virtual ~Predictor() = default;
    /// One prediction per question, in order.
    virtual std::vector<Prediction> predict(std::span<const Example> examples) = 0;
};

struct HiddenStates {
    std::int64_t width = 0;
    /// The embedding, then each layer's output: [questions, width], row by row.
    std::vector<std::vector<float>> layers;
};

/// An optional ability of a Predictor: ask for it with dynamic_cast.
class Inspector {
  public:
    virtual ~Inspector() = default;
    /// At the last token of each question. `untrained` reads the model as it was initialised.
    /// A model that does not show its states gives no layers.
    virtual HiddenStates hidden_states(std::span<const Example> examples, bool untrained) = 0;
};

/// One answered question. The references last for the call that they are passed to.
struct Observation {
    const Split& split;
    const Example& example;
    const Question& question;
    const Prediction& prediction;
    const std::string& cluster;  ///< for Tally::add

    bool correct() const { return prediction.choice == question.answer; }
};

/// One line of results.csv.
struct Metric {
    std::string split;
    std::string slice;  ///< "all", or such as "order=2"
    std::string name;
    Estimate estimate;
};

/// What an evaluator may use once it has observed every question.
class Evaluation {
  public:
    virtual ~Evaluation() = default;
    virtual const Task& task() const = 0;
    /// The splits that were observed.
    virtual const std::vector<Split>& splits() const = 0;
    virtual Predictor& predictor() = 0;
    /// Stores a file beside the predictions, in a folder named after the evaluator.
    virtual void save(const std::string& file_name, std::string_view bytes) = 0;
    virtual void warn(const std::string& message) = 0;

    // For an evaluator that asks questions of its own.
    /// Example `index` without the questions that the host leaves out of a score, which may be all.
    virtual Example scored_example(const Split& split, std::int64_t index) const {
        return task().example(split, index);
    }
    /// Whether the model was trained on any question of `example`.
    virtual bool was_trained_on(const Example& /*example*/) const { return false; }
};

struct EvaluatorSetup {
    const Settings& settings;
    std::uint64_t seed;
};

/// The host answers each question once and shows it to every evaluator.
class Evaluator {
  public:
    virtual ~Evaluator() = default;
    virtual void observe(const Observation& /*observation*/) {}
    virtual std::vector<Metric> finish(Evaluation& evaluation) = 0;
};

}  // namespace tomnn
