#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/inside.hpp"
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
    /// False if an external model cannot spell a wrong choice. The host leaves such a question out.
    bool scorable = true;
    std::optional<std::string> scratchpad = {};  ///< as the model wrote it
    bool out_of_room = false;  ///< the model never came to its answer, which is therefore wrong
    /// Of an external model: whether its reply gave no answer, and is therefore wrong.
    std::optional<bool> unparsed = {};
};

struct HiddenStates {
    std::int64_t width = 0;
    /// The embedding, then each layer's output: [questions, width], row by row.
    std::vector<std::vector<float>> layers;
};

/// Text in, probabilities out. Only predict() is required.
class Predictor {
  public:
    virtual ~Predictor() = default;
    /// One prediction per question, in order.
    virtual std::vector<Prediction> predict(std::span<const Example> examples) = 0;
    /// At the last token of each question. `untrained` reads the model as it was initialised.
    /// A model that does not show its states gives no layers.
    virtual HiddenStates hidden_states(std::span<const Example> /*examples*/, bool /*untrained*/) {
        return {};
    }

    /// Whether the model can be looked into, as every nn::Stack can. The next two need that.
    virtual bool is_open() const { return false; }
    /// Every site, as the model reads the context and one question.
    virtual Recording record(const Example& /*example*/, std::size_t /*question*/) { refuse(); }
    /// One for each trial. An edit that fits no site of the model is an error.
    virtual std::vector<Prediction> predict_with(std::span<const Trial> /*trials*/) { refuse(); }

  protected:
    [[noreturn]] static void refuse() {
        throw std::logic_error("the model cannot be looked into; ask Predictor::is_open() first");
    }
};

/// One answered question. The references last for the call that they are passed to.
struct Observation {
    const Split& split;
    const Example& example;
    const Question& question;  ///< its rules include the shortcuts that the host adds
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

/// Whether the model can be looked into. If not, it warns in the name of `evaluator`.
inline bool require_open_model(Evaluation& evaluation, const std::string& evaluator) {
    if (evaluation.predictor().is_open()) return true;
    evaluation.warn(evaluator + ": needs a model that is built on nn::Stack");
    return false;
}

class Account;  // see findings.hpp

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
    /// Says in sentences and plots what the metrics of finish() mean.
    virtual void explain(const std::vector<Metric>& /*metrics*/,
                         const std::vector<Split>& /*splits*/, Account& /*account*/) const {}
};

}  // namespace tomnn
