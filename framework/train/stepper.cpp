#include "train/stepper.hpp"

#include <ATen/ATen.h>

#include "nn/loss.hpp"
#include "system/gpus.hpp"

namespace tomnn::host {
namespace {

nn::Precision precision_for(const std::string& name, const LoadedModel& network) {
    const c10::Device device = network.device();
    if (device.is_cuda() && !gpus().at(device.index()).has_bf16()) return nn::Precision::fp32;
    // Under autocast cuDNN runs these in fp16, whose small gradients vanish without loss scaling.
    if (nn::takes_gpu_path(device) && network.has_library_rnn()) return nn::Precision::fp32;
    if (name != "auto") return name == "bf16" ? nn::Precision::bf16 : nn::Precision::fp32;
    // Autocast takes all products or none, and in a narrow model it would only add error.
    const bool wide = std::ranges::any_of(
        network.trainable(), [](const auto& item) { return nn::gains_from_bf16(item.second); });
    return wide ? nn::Precision::automatic : nn::Precision::fp32;
}

/// A choice that is listed twice is no likelier.
const std::string& any_of_the_different(const std::vector<std::string>& choices, Random& random) {
    while (true) {
        const auto pick = choices.begin() + random.below(std::ssize(choices));
        if (std::ranges::find(choices, *pick) == pick) return *pick;
    }
}

}  // namespace

Stepper::Stepper(const Training& training)
    : training_(training),
      streams_(training_streams(training.data, training.spec.train)),
      order_(training_order(training.spec, training.earlier_steps)),
      labels_(training.spec.seed_for("labels")),
      noise_(training.spec.seed_for("noise")),
      shuffle_labels_(training.spec.train.shuffle_labels),
      every_token_(training.spec.train.loss == "all"),
      precision_(precision_for(training.spec.train.precision, training.network)),
      batcher_(training.network.batcher(training.vocabulary, every_token_)),
      parameters_(training.network.trainable()),
      optimizer_(parameters_, training.spec.train, training.network.model()) {}

std::vector<Example> Stepper::examples(const Split& split, std::int64_t first,
                                       std::int64_t last) const {
    if (first >= last) return {};
    const std::int64_t per_example = split.questions_per_example;
    std::vector<std::int64_t> indices;
    for (std::int64_t slot = first / per_example; slot * per_example < last; ++slot)
        indices.push_back(training_index(split, order_, slot));
    std::vector<Example> all = training_.data.bare_examples_at(split, indices);
    for (std::size_t at = 0; shuffle_labels_ && at < all.size(); ++at) {
        Random random = labels_.stream(indices[at]);
        for (Question& question : all[at].questions)
            question.answer = any_of_the_different(question.choices, random);
    }

    // An example with more questions than most, or fewer, is cut at the same share of them.
    const auto cut_in = [&](const std::vector<Question>& questions, std::int64_t place) {
        return place * std::ssize(questions) / per_example;
    };
    auto &opening = all.front().questions, &closing = all.back().questions;
    const std::int64_t skipped = cut_in(opening, first % per_example);
    closing.resize(cut_in(closing, (last - 1) % per_example + 1));
    opening.erase(opening.begin(), opening.begin() + skipped);
    return all;
}

LabelledBatch Stepper::pack(const Split& split, std::int64_t first, std::int64_t last) {
    if (training_.network.text() != nullptr)
        return training_.network.pack_text(batcher_, examples(split, first, last),
                                           /*whole_answers=*/true);
    // Threads take whole examples, so that the rows are the same for any number of them.
    const std::int64_t per_example = split.questions_per_example;
    const std::int64_t first_slot = first / per_example;
    return batcher_.make((last - 1) / per_example - first_slot + 1,
                         [&](std::int64_t begin, std::int64_t end, Packer& packer, Rows& rows) {
                             for (const Example& example : examples(
                                      split, std::max(first, (first_slot + begin) * per_example),
                                      std::min(last, (first_slot + end) * per_example)))
                                 packer.add_answered(example.context, example.questions, rows);
                         });
}

std::vector<LabelledBatch> Stepper::batches(std::int64_t step) {
    const TrainOptions& train = training_.spec.train;
    const std::int64_t per_rank = train.accumulation;
    const std::int64_t pieces = per_rank * training_.group.size();
    std::vector<LabelledBatch> batches;
    for (const auto& [source, size] : streams_) {
        for (std::int64_t piece = per_rank * training_.group.rank();
             piece < per_rank * (training_.group.rank() + 1); ++piece) {
            const std::int64_t first = step * size + size * piece / pieces;
            const std::int64_t last = step * size + size * (piece + 1) / pieces;
            if (first == last) continue;
            LabelledBatch packed = pack(*source, first, last);
            packed.batch.checkpoint = train.activation_checkpointing;
            packed.batch.step = training_.earlier_steps + step;
            if (packed.batch.rows > 0) batches.push_back(std::move(packed));
        }
    }
    return batches;
}

Tensor Stepper::accumulate(const std::vector<LabelledBatch>& batches) {
    auto targets = static_cast<double>(training_.spec.train.batch_size);
    if (every_token_ || training_.vocabulary.sequences() ||
        std::ranges::any_of(streams_, [](const Stream& stream) { return stream.split->uneven; }) ||
        training_.network.text() != nullptr) {
        targets = 0;
        for (const LabelledBatch& part : batches) {
            targets += static_cast<double>(part.targets.numel());
        }
        training_.group.sum(std::span(&targets, 1));
    }
    const LoadedModel& network = training_.network;
    Tensor total;
    scalars_.clear();
    for (const LabelledBatch& part : batches) {
        const Tensor logits = [&] {
            const nn::PrecisionScope scope(precision_, network.device());
            Tensor result = network.logits(part.batch);
            used_bf16_ = used_bf16_ || scope.used_bf16();
            return result;
        }();
        const Tensor loss = nn::cross_entropy(logits, part.targets, targets);
        const Tensor extra = network.extra_loss();
        const double share = static_cast<double>(part.targets.numel()) / targets;
        for (const auto& [name, value] : network.logged_scalars()) scalars_[name].push_back(value);
        if (extra.defined()) scalars_["extra_loss"].push_back(extra.detach());
        network.backward(extra.defined() ? loss + extra * share : loss);
        total = total.defined() ? total + loss.detach() : loss.detach();
    }
    return total.defined() ? total : at::zeros({}, at::device(network.device()));
}

std::map<std::string, double> Stepper::scalars() const {
    std::map<std::string, double> means;
    for (const auto& [name, values] : scalars_)
        means[name] = at::stack(values).mean().item<double>();
    return means;
}

StepResult Stepper::train_step(std::int64_t step) {
    // A plugin's dropout must not depend on where training was last resumed.
    at::manual_seed(
        noise_.stream(training_.earlier_steps + step).stream(training_.group.rank()).next());
    const Tensor loss = accumulate(batches(step));
    parameters_.all_reduce_gradients(training_.group);
    const Clipping clipping = parameters_.clip_gradients(training_.spec.train.clip_norm);
    optimizer_.update(step, learning_rate_at(training_.spec.train, step, training_.steps),
                      clipping);
    parameters_.drop_gradients();
    return {loss, clipping.norm};
}

}  // namespace tomnn::host
