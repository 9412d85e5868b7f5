#include "model/causality.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

namespace tomnn::host {
namespace {

using Row = std::vector<std::int64_t>;

/// Such numbers show nothing either way.
struct NotFinite : std::runtime_error {
    NotFinite() : std::runtime_error("its logits or gradients are not finite") {}
};

struct Discrepancy : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class RowTrials {
  public:
    RowTrials(const LoadedModel& network, bool training) : network_(network) {
        network.model().train(training);
        for (const auto& [name, tensor] : network.state()) {
            if (!tensor.requires_grad()) buffers_.emplace_back(tensor, tensor.clone());
        }
    }

    Row random_row(std::int64_t length) {
        Row row(length);
        for (std::int64_t& id : row) id = first_word + random_.below(words());
        return row;
    }

    /// With another word at each place from `first` on.
    Row changed_from(std::int64_t first, Row row) {
        for (std::int64_t& id : std::span(row).subspan(first)) {
            const std::int64_t step = 1 + random_.below(std::max<std::int64_t>(words() - 1, 1));
            id = first_word + (id - first_word + step) % words();
        }
        return row;
    }

    /// After each token of each row in turn. Every call finds the model as the first did, with the
    /// same running means and the same dropout.
    Tensor logits(const std::vector<Row>& rows) const {
        const at::NoGradGuard no_gradient;
        for (const auto& [buffer, before] : buffers_) buffer.copy_(before);
        const auto pack = [&](std::int64_t begin, std::int64_t end, Packer& packer, Rows& packed) {
            for (const Row& row : std::span(rows).subspan(begin, end - begin))
                packer.add({row, {{{Vocabulary::padding}, 1}}}, packed);
        };
        Batcher batcher = network_.batcher(unread_, /*every_token=*/true);
        at::manual_seed(0);
        return network_.logits(batcher.make(std::ssize(rows), pack).batch);
    }

  private:
    static constexpr std::int64_t first_word = Vocabulary::unknown + 1;
    std::int64_t words() const { return network_.vocabulary_size() - first_word; }

    const LoadedModel& network_;
    Vocabulary unread_{Lexicon(), false};
    Random random_{2};
    std::vector<std::pair<Tensor, Tensor>> buffers_;
};

const char* mode_of(bool training) { return training ? " in training" : ""; }

}  // namespace

void require_close(const Tensor& actual, const Tensor& expected, const std::string& otherwise) {
    const auto gap = (actual - expected).abs().max().item<double>();
    if (gap <= 1e-4 * (1 + expected.abs().max().item<double>())) return;
    if (!expected.isfinite().all().item<bool>()) throw NotFinite();
    throw Discrepancy(fmt::format("{} (by {:.2g})", otherwise, gap));
}

void shake_weights(const LoadedModel& network) {
    const at::NoGradGuard no_gradient;
    for (const auto& [name, weight] : network.trainable()) {
        // Less in a wide layer, where more would turn rounding into large differences.
        const double inputs = weight.dim() >= 2 ? static_cast<double>(weight.size(1)) : 1;
        weight.add_(at::randn_like(weight), std::min(0.05, 0.4 / std::sqrt(inputs)));
    }
}

void require_causality(const LoadedModel& network, std::int64_t length, bool training) {
    RowTrials trials(network, training);
    const Row row = trials.random_row(length);
    const Tensor expected = trials.logits({row});
    for (const std::int64_t kept : {length - 1, length / 2, std::int64_t{2}, std::int64_t{1}}) {
        require_close(
            trials.logits({trials.changed_from(kept, row)}).narrow(0, 0, kept),
            expected.narrow(0, 0, kept),
            fmt::format("it is not causal{}: it peeks at later tokens, since changing the "
                        "future changed earlier logits",
                        mode_of(training)));
    }
}

void require_independent_rows(const LoadedModel& network, std::int64_t length, bool training) {
    RowTrials trials(network, training);
    const Row row = trials.random_row(length / 2), other = trials.random_row(length);
    const Row changed = trials.changed_from(0, other);
    const Tensor expected = trials.logits({other, row, other}).narrow(0, length, length / 2);
    require_close(
        trials.logits({changed, row, changed}).narrow(0, length, length / 2), expected,
        fmt::format("it reads its neighbours{}: changing the other rows of a batch changed "
                    "a row's logits",
                    mode_of(training)));
    if (training) return;  // dropout differs with the shape
    require_close(trials.logits({row}), expected,
                  "padding, or the size of the batch, changed a row's logits");
}

std::string cause_of_false_scores(const std::function<LoadedModel()>& make, std::int64_t length) {
    // Noise can take a weight out of its range, as it does one whose logarithm is taken.
    for (const bool shaken : {true, false}) {
        const LoadedModel network = make();
        if (shaken) shake_weights(network);
        const std::int64_t room = PassLimits::readouts(network.vocabulary_size()) / 8;
        const auto tokens = std::clamp<std::int64_t>(std::min(length, room), 8, 256);
        try {
            for (const bool training : {false, true}) {
                require_causality(network, tokens, training);
                require_independent_rows(network, tokens, training);
            }
            break;
        } catch (const Discrepancy& fault) {
            return fault.what();
        } catch (const NotFinite&) {
            continue;  // and if it is so unshaken too, training says that
        }
    }
    return "";
}

}  // namespace tomnn::host
