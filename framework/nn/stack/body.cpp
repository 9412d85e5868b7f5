#include "nn/stack/body.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "nn/cost.hpp"
#include "nn/stack/pass.hpp"
#include "nn/stack/source.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::nn {

std::vector<Stack::Body::Visit> Stack::Body::visits(std::int64_t step) const {
    std::int64_t loops = design.loops_;
    if (step >= 0 && design.fewest_loops_ > 0 && design.fewest_loops_ < loops)
        loops -= loop_counts.stream(step).below(loops - design.fewest_loops_ + 1);
    const std::int64_t first = design.prelude_, end = std::ssize(blocks) - design.coda_;
    std::vector<Visit> all;
    all.reserve(first + loops * (end - first) + design.coda_);
    for (std::int64_t block = 0; block < first; ++block) all.push_back({block, 0, false, false});
    for (std::int64_t iteration = 0; iteration < loops; ++iteration) {
        for (std::int64_t block = first; block < end; ++block)
            all.push_back({block, iteration, block == first, block + 1 == end});
    }
    for (std::int64_t block = end; block < std::ssize(blocks); ++block)
        all.push_back({block, loops, false, false});
    return all;
}

Tensor Stack::Body::run(const Batch& batch, bool training, const Observer& observe) {
    const double rate = training ? design.dropout_ : 0;
    // A recurrence takes every token, and copying its input out costs what sharing saves in a
    // model that is this much narrower.
    const std::int64_t saving_width = embedding.size(1) / (has_wide_recurrences ? 8 : 1);
    // Rows that shared their beginnings would share their dropout.
    const DistinctTokens distinct =
        rate > 0 || interceptor != nullptr ? DistinctTokens() : DistinctTokens(batch, saving_width);
    const Tensor readouts =
        distinct.places.defined() ? gather(distinct.places, batch.readouts) : batch.readouts;
    const auto pass = std::make_shared<StackPass>(
        batch, distinct, rate,
        [this, length = batch.length](Heads heads) { return placing(heads, length); }, interceptor);
    const auto entering = [&](std::int64_t layer, const States& states) {
        if (interceptor != nullptr) interceptor->enter(layer);
        return pass->tap(residual_tap, states);
    };

    losses.clear();
    States x = pass->dropout(embed(batch, distinct));
    Tensor injected;
    const std::vector<Visit> all = visits(batch.step);
    for (std::int64_t layer = 0; layer < std::ssize(all); ++layer) {
        const Visit& visit = all[layer];
        if (design.input_injection_ && visit.opens_iteration) {
            if (visit.iteration == 0) {
                injected = x;
            } else {
                x = x.tensor() + injected;
            }
        }
        x = entering(layer, x);
        const Tensor input = observe ? x.source().at(readouts) : Tensor();
        const bool only_readouts = layer + 1 == std::ssize(all) && interceptor == nullptr;
        x = advance(visit, std::move(x), pass, batch, only_readouts ? readouts : Tensor());
        if (observe) observe(visit, input, only_readouts ? x.tensor() : x.source().at(readouts));
    }
    scalars = pass->take_scalars();
    return interceptor == nullptr ? x.tensor() : entering(std::ssize(all), x).source().at(readouts);
}

Tensor Stack::Body::advance(const Visit& visit, States x, const std::shared_ptr<StackPass>& pass,
                            const Batch& batch, const Tensor& rows) {
    const auto through_block = [block = blocks[visit.block], pass, rows,
                                iteration = visit.iteration](States input) {
        pass->set_iteration(iteration);
        const States output = block->forward(std::move(input), *pass);
        const Tensor values = output.source().at(rows);
        return std::pair(values, pass->take_loss());
    };
    if (!batch.checkpoint || interceptor != nullptr) {
        const auto [output, loss] = through_block(std::move(x));
        if (loss.defined()) losses.push_back(loss);
        return output;
    }
    // A checkpoint has one output, so the loss leaves it as one more row.
    const std::int64_t count = (rows.defined() ? rows : x.tensor()).size(0);
    const Tensor both = checkpointed(batch, x, [through_block](const Tensor& input) {
        const auto [output, loss] = through_block(input);
        return loss.defined() ? at::cat({output, loss.expand({1, output.size(1)})}) : output;
    });
    if (both.size(0) == count) return both;
    losses.push_back(both[count][0]);
    return both.narrow(0, 0, count);
}

States Stack::Body::embed(const Batch& batch, const DistinctTokens& distinct) const {
    const Tensor words = distinct.pick(batch.tokens);
    if (!positions.defined()) {
        const bool few_words = 2 * embedding.size(0) < words.numel() && !sketching();
        return few_words ? by_word({[this] { return embedding; }, words})
                         : States(gather(embedding, words));
    }
    // Only a row this long can hold a position past the table, and asking waits for a GPU.
    const std::int64_t length =
        batch.length > positions.size(0) ? batch.positions.max().item<std::int64_t>() + 1 : 0;
    if (length > positions.size(0)) {
        throw InputError(
            fmt::format("an input has {0} tokens, but this model has {1} positions; train one with "
                        "model.positions = {0} or more",
                        length, positions.size(0)));
    }
    return gather(embedding, words) + gather(positions, distinct.pick(batch.positions));
}

Placing Stack::Body::placing(Heads heads, std::int64_t length) {
    const auto is_here = [&](const Tensor& kept) {
        return kept.defined() && kept.device() == embedding.device();
    };
    if (design.positions_ == Design::Positions::alibi) {
        Tensor& kept = slopes[heads.count];
        if (!is_here(kept)) kept = slopes_for(heads.count).to(embedding.device());
        return {.slopes = kept};
    }
    if (design.positions_ != Design::Positions::rotary) return {};
    Tensor& table = rotary_tables[heads.width];
    if (!is_here(table) || table.size(0) < length) {
        table = rotary_table(2 * length, heads.width, design.rotary_base_).to(embedding.device());
    }
    return {.rotary = table};
}

}  // namespace tomnn::nn
