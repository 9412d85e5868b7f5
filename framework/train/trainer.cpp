#include "train/trainer.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "eval/validation.hpp"
#include "model/device.hpp"
#include "model/tensor_file.hpp"
#include "store/log_writer.hpp"
#include "system/signals.hpp"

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
            validate_now();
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
        training_.group.broadcast(step_of_first, 0);
        if (step_of_first != std::to_string(state_.step)) {
            throw std::runtime_error(fmt::format(
                "ranks see different checkpoints in {}; put --out on a file system that all share",
                folder_.checkpoints().string()));
        }
        first_step_ = state_.step;
        if (training_.group.rank() != 0) return;
        log_writer_.emplace(folder_);
        log_writer_->write(state_.log);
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

    /// What a step calls for, besides its update.
    struct Due {
        bool last, validation, log, checkpoint, kept_weights, history;
        bool stop;  ///< some rank has had a signal

        bool anything() const { return log || checkpoint || kept_weights || history || stop; }
    };

    Due due_at(std::int64_t step) const {
        const auto every = [step](std::int64_t steps) { return steps > 0 && step % steps == 0; };
        const bool last = step == training_.steps;
        const bool validation = last || every(options_.validate_every);
        double stop = stop_signal();
        training_.group.sum(std::span(&stop, 1));
        return {.last = last,
                .validation = validation,
                .log = validation || every(options_.log_every),
                .checkpoint = every(options_.checkpoint_every) || step == training_.pause_at,
                .kept_weights = every(options_.keep_every),
                .history = training_.evaluate && every(training_.spec.evaluation.every),
                .stop = stop != 0};
    }

    void advance() {
        unread_.push_back(stepper_.train_step(state_.step + std::ssize(unread_)));
        const std::int64_t step = state_.step + std::ssize(unread_);
        if (step == first_step_ + 1) note_precision();
        const Due due = due_at(step);
        // Reading a loss waits for a GPU, so there it is put off until something needs it.
        if (!due.anything() && training_.network.device().is_cuda()) return;

        const double gradient_norm = read_results();
        if (due.log) log_point(gradient_norm, due.validation);
        state_.done = due.last || (due.validation && is_accurate_enough());
        if (log_writer_) record_for_good(due);
        if (due.checkpoint || due.stop || state_.done) save();
        if (due.stop) throw Interrupted();
        report_progress();
        if (step == training_.pause_at && !state_.done) throw Paused();
    }

    void log_point(double gradient_norm, bool with_validation) {
        CurvePoint point{state_.step, state_.loss_sum / static_cast<double>(state_.loss_steps),
                         learning_rate_at(options_, state_.step - 1, training_.steps),
                         gradient_norm};
        if (const auto score = with_validation ? validate_now() : std::nullopt) {
            point.validation_accuracy = score->accuracy;
            point.validation_loss = score->loss;
            if (score->by_split.size() > 1)
                point.by_split = {score->by_split.begin(), score->by_split.end()};
        }
        point.scalars = stepper_.scalars();
        state_.log.curve.push_back(point);
        state_.loss_sum = 0;
        state_.loss_steps = 0;
    }

    bool is_accurate_enough() const {
        return options_.stop_at_accuracy > 0 &&
               state_.validation_accuracy >= options_.stop_at_accuracy;
    }

    /// It comes before the step's checkpoint, after which that step is never taken again.
    void record_for_good(const Due& due) {
        if (due.kept_weights)
            save_tensors(folder_.kept() / checkpoint_name(state_.step), training_.network.state());
        if (due.history && !state_.done)
            state_.log.history.push_back({state_.step, training_.evaluate(state_.step)});
    }

    /// Counts the steps whose results were not yet read, and returns the last gradient norm.
    double read_results() {
        double norm = 0;
        for (const StepResult& result : std::exchange(unread_, {})) {
            auto loss = result.loss.item<double>();
            training_.group.sum(std::span(&loss, 1));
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

    std::optional<ValidationScore> validate_now() {
        const auto score = validate(training_.spec, training_.data, predictor_, training_.group);
        if (score) state_.validation_accuracy = score->accuracy;
        return score;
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
        if (!finite || training_.group.rank() != 0) return finite;
        log_writer_->write(state_.log);
        log_writer_->sync(state_.done);
        save_checkpoint(folder_, state_, log_writer_->bytes(), tensors_);
        return true;
    }

    void report_progress() {
        if (!state_.done && seconds_since(last_told_) < 0.1) return;
        last_told_ = Clock::now();
        const double per_step =
            seconds_since(started_) / static_cast<double>(state_.step - first_step_);
        listener_.progress(
            {state_.step, state_.done ? state_.step : training_.steps, recent_loss_,
             state_.validation_accuracy, static_cast<double>(options_.batch_size) / per_step,
             state_.done ? 0 : per_step * static_cast<double>(training_.steps - state_.step)});
        if (log_writer_) log_writer_->write(state_.log);  // for those who watch it
    }

    const Training& training_;
    const TrainOptions& options_;
    const RunFolder& folder_;
    const Listener& listener_;
    Stepper stepper_;
    ModelPredictor predictor_;
    NamedTensors tensors_;
    TrainingState state_;
    std::optional<LogWriter> log_writer_;  // on rank 0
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
        "AVX512-BF16 and a model built on nn::linear, or a model in Python; on a GPU, compute "
        "capability 8 and a model without LibTorch's recurrent modules",
        used);
}

}  // namespace tomnn::host
