#include "train/trainer.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <numeric>

#include "eval/predictor.hpp"
#include "model/device.hpp"
#include "model/tensor_file.hpp"
#include "store/curve.hpp"
#include "system/signals.hpp"
#include "tomnn/questions.hpp"
#include "train/diverged.hpp"

namespace tomnn::host {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

class Trainer {
  public:
    Trainer(const Training& training, const RunFolder& folder, const Listener& listener)
        : training_(training),
          options_(training.spec.train),
          folder_(folder),
          listener_(listener),
          stepper_(training),
          predictor_(training.network, training.vocabulary, pass_limits(training.spec),
                     training.unoffered),
          tensors_(stepper_.optimizer().state()) {
        for (const auto& [name, tensor] : training.network.state()) {
            tensors_[weight_prefix + name] = tensor;
        }
    }

    TrainingState run() {
        resume();
        if (state_.done) {  // the last attempt may have ended half-way through saving
            listener_.note(
                fmt::format("scoring on {} in fp32", name_of(training_.network.device())));
            save();
        }
        if (training_.steps == 0 && !state_.done) {
            listener_.note(
                fmt::format("untrained, on {} in fp32", name_of(training_.network.device())));
            validate();
            state_.done = true;
            save();
        }
        while (!state_.done) advance();
        return state_;
    }

  private:
    void resume() {
        if (auto stored = load_checkpoint(folder_, tensors_, listener_)) {
            state_ = std::move(*stored);
            listener_.note(fmt::format("resuming from step {}", state_.step));
        }
        std::string step_of_first = std::to_string(state_.step);
        training_.job.broadcast(step_of_first, 0);
        if (step_of_first != std::to_string(state_.step)) {
            throw std::runtime_error(fmt::format(
                "ranks see different checkpoints in {}; put --out on a file system that all share",
                folder_.checkpoints().string()));
        }
        first_step_ = state_.step;
        if (training_.job.rank() != 0) return;
        curve_.emplace(folder_);
        curve_->write(state_.curve);
    }

    void note_precision() {
        const std::string used = stepper_.used_bf16() ? "bf16" : "fp32";
        const bool changed = !state_.precision.empty() && state_.precision != used;
        state_.precision = changed ? "fp32 and bf16" : used;
        if (const auto warning = precision_warning(options_, state_.precision)) {
            listener_.warn(*warning);
        }
        listener_.note(
            fmt::format("training on {} in {}", name_of(training_.network.device()), used));
    }

    static bool due(std::int64_t every, std::int64_t step) {
        return every > 0 && step % every == 0;
    }

    void advance() {
        unread_.push_back(stepper_.take(state_.step + std::ssize(unread_)));
        const std::int64_t step = state_.step + std::ssize(unread_);
        if (step == first_step_ + 1) note_precision();
        const bool last = step == training_.steps;
        const bool validating = last || due(options_.validate_every, step);
        const bool logging = validating || due(options_.log_every, step);
        const bool saving = due(options_.checkpoint_every, step);
        const bool keeping = due(options_.keep_every, step);
        const bool looking = training_.look && due(training_.spec.evaluation.every, step);
        double stop = stop_signal();
        training_.job.sum(std::span(&stop, 1));
        // Reading a loss waits for a GPU, so there it is put off until something needs it.
        if (!logging && !saving && !keeping && !looking && stop == 0 &&
            training_.network.device().is_cuda())
            return;

        const double gradient_norm = read_results();
        if (logging) {
            CurvePoint point{step, state_.loss_sum / static_cast<double>(state_.loss_steps),
                             learning_rate_at(options_, step - 1, training_.steps), gradient_norm};
            if (validating) point.validation_loss = validate();
            if (point.validation_loss) point.validation_accuracy = state_.validation_accuracy;
            state_.curve += curve_line(point);
            state_.loss_sum = 0;
            state_.loss_steps = 0;
            const double enough = options_.stop_at_accuracy;
            state_.done = last || (enough > 0 && point.validation_accuracy >= enough);
        }
        // Both come before the checkpoint, after which this step is never taken again.
        if (keeping && curve_)
            save_tensors(folder_.kept() / checkpoint_name(step), training_.network.state());
        if (looking && curve_ && !state_.done) state_.curve += training_.look(step);
        if (saving || stop != 0 || state_.done) save();
        if (stop != 0) throw Interrupted();
        tell();
    }

    /// Counts the steps whose results were not yet read, and returns the last gradient norm.
    double read_results() {
        double norm = 0;
        for (const StepResult& result : std::exchange(unread_, {})) {
            auto loss = result.loss.item<double>();
            training_.job.sum(std::span(&loss, 1));
            norm = result.gradient_norm.item<double>();
            if (!std::isfinite(loss) || !std::isfinite(norm)) {
                diverge(std::isfinite(loss) ? "gradient" : "loss", !std::isfinite(norm));
            }
            ++state_.step;
            state_.loss_sum += loss;
            ++state_.loss_steps;
            recent_loss_ =
                state_.step == first_step_ + 1 ? loss : std::lerp(recent_loss_, loss, 0.1);
        }
        return norm;
    }

    [[noreturn]] void diverge(std::string_view what, bool update_skipped) {
        const bool good = update_skipped && save();
        throw Diverged(fmt::format(
            "the {} became NaN or infinite at step {}; {} in {}. Try a lower train.learning_rate",
            what, state_.step + 1,
            good ? fmt::format("the state after step {} is kept", state_.step)
                 : "earlier checkpoints are kept",
            folder_.checkpoints().string()));
    }

    /// Returns the loss, if the task has a validation split. Ranks take examples in turn.
    std::optional<double> validate() {
        const Split* split = training_.data.find(Role::validation);
        if (split == nullptr) return std::nullopt;
        const std::int64_t count = examples_for(*split, options_.validation_questions);
        std::array<double, 3> sums{};  // of right answers, of losses and of questions
        // Up to data version 2, an unfair question counts as wrong.
        const bool fair_only = training_.spec.data_version > 2;
        const auto index_at = sample_of(training_.data.task(), *split, count);
        std::vector<Example> examples;
        for (std::int64_t rank = training_.job.rank(); rank < count; rank += training_.job.size()) {
            const std::int64_t index = index_at(rank);
            examples.push_back(
                predictor_.contest().pose(training_.data.bare_example(*split, index)));
            if (examples.size() < 2048 && rank + training_.job.size() < count) continue;
            const std::vector<Prediction> predictions = predictor_.predict(examples);
            auto prediction = predictions.begin();
            for (const Example& example : std::exchange(examples, {})) {
                for (const Question& question : example.questions) {
                    const Prediction& made = *prediction++;
                    if (fair_only && !predictor_.contest().is_fair(question)) continue;
                    sums[0] += made.choice == question.answer ? 1 : 0;
                    sums[1] -= std::log(std::max(probability_of_answer(question, made), 1e-30));
                    ++sums[2];
                }
            }
        }
        training_.job.sum(std::span<double>(sums));
        if (sums[2] == 0) return std::nullopt;
        state_.validation_accuracy = sums[0] / sums[2];
        return sums[1] / sums[2];
    }

    /// An update can overflow a weight a step before the loss shows it. Such a state is not
    /// saved, lest it push out a good one.
    bool save() {
        const bool finite = std::ranges::all_of(
            training_.network.trainable(),
            [](const auto& item) { return item.second.isfinite().all().template item<bool>(); });
        if (!finite && state_.done) {
            throw Diverged(fmt::format(
                "a weight became NaN or infinite at step {}; try a lower train.learning_rate",
                state_.step));
        }
        if (!finite || training_.job.rank() != 0) return finite;
        curve_->write(state_.curve);
        curve_->sync(state_.done);
        save_checkpoint(folder_, state_, tensors_);
        return true;
    }

    void tell() {
        if (!state_.done && seconds_since(last_told_) < 0.1) return;
        last_told_ = Clock::now();
        const double per_step =
            seconds_since(started_) / static_cast<double>(state_.step - first_step_);
        listener_.progress(
            {state_.step, state_.done ? state_.step : training_.steps, recent_loss_,
             state_.validation_accuracy, static_cast<double>(options_.batch_size) / per_step,
             state_.done ? 0 : per_step * static_cast<double>(training_.steps - state_.step)});
        if (curve_) curve_->write(state_.curve);  // for those who watch it
    }

    const Training& training_;
    const TrainOptions& options_;
    const RunFolder& folder_;
    const Listener& listener_;
    Stepper stepper_;
    NetworkPredictor predictor_;
    NamedTensors tensors_;
    TrainingState state_;
    std::optional<CurveWriter> curve_;  // on rank 0
    std::vector<StepResult> unread_;
    std::int64_t first_step_ = 0;
    double recent_loss_ = 0;
    Clock::time_point started_ = Clock::now(), last_told_ = started_;
};

}  // namespace

TrainingState train(const Training& training, const RunFolder& folder, const Listener& listener) {
    return Trainer(training, folder, listener).run();
}

std::optional<std::string> precision_warning(const TrainOptions& train, const std::string& used) {
    if (train.precision != "bf16" || used.empty() || used == "bf16") return std::nullopt;
    return fmt::format(
        "train.precision is \"bf16\", but training used {}: on a CPU, bf16 needs a processor with "
        "AVX512-BF16 and a model built on nn::linear; on a GPU, compute capability 8 and a model "
        "without LibTorch's recurrent modules",
        used);
}

}  // namespace tomnn::host
