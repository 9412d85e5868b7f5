// Each recurrence: fused against plain, and on trees against its textbook form on one question.

#include "tomnn/nn/recurrences.hpp"

#include "kernel_support.hpp"

BOOST_AUTO_TEST_SUITE(recurrences)
using namespace kernel_support;

namespace {

/// `last_of` is given the inputs of one question, and returns the output at its last token.
void require_same_by_question(const nn::Batch& batch, const Tensor& input, const Tensor& output,
                              const std::function<Tensor(const Tensor&)>& last_of) {
    for (const Tensor& readout : batch.readouts.unbind()) {
        const auto token = readout.item<std::int64_t>();
        BOOST_TEST(output[token].allclose(last_of(input.index_select(0, history_of(batch, token))),
                                          1e-3, 1e-4));
    }
}

}  // namespace

BOOST_AUTO_TEST_CASE(fused_and_plain_agree_in_values_and_gradients) {
    for (const nn::Batch& batch : every_layout()) {
        const std::int64_t tokens = batch.tokens.numel();
        for (const std::int64_t width : {5, 64, 90}) {
            compare([&](const Tensors& x) { return nn::scan(x[0].clamp(-1, 1), x[1], batch); },
                    {{tokens, width}, {tokens, width}});
            compare([&](const Tensors& x) { return nn::gru(x[0], x[1] / 8, x[2], batch); },
                    {{tokens, 3 * width}, {3 * width, width}, {3 * width}});
            compare([&](const Tensors& x) { return nn::lstm(x[0], x[1] / 8, batch); },
                    {{tokens, 4 * width}, {4 * width, width}});
            compare(
                [&](const Tensors& x) {
                    return nn::silu_convolution(x[0], x[1], width > 5 ? x[2] : Tensor(), batch) +
                           x[2];
                },
                {{tokens, width}, {4, width}, {width}});
            const std::int64_t size = width == 64 ? 8 : 3;
            compare(
                [&](const Tensors& x) { return nn::selective_scan(x[0] * 2, x[1], x[2], batch); },
                {{tokens, 3 * width + 2 * size}, {size * width}, {width}});
        }
        for (const auto& [heads, width] : {std::pair{4, 16}, {3, 6}, {1, 40}}) {
            for (const double strongest : {1, 2}) {
                compare(
                    [&](const Tensors& x) { return nn::delta_rule(x[0], heads, strongest, batch); },
                    {{tokens, heads * (4 * width + 2)}}, 2e-4);
            }
            const std::int64_t steps = heads == 4 ? 2 : heads;
            compare(
                [&](const Tensors& x) {
                    return nn::delta_product(at::cat({x[0], x[1].sigmoid()}, 1), heads, steps, 2,
                                             batch);
                },
                {{tokens, heads * ((2 * steps + 2) * width + steps)}, {tokens, heads}}, 2e-4);
        }
    }
}

BOOST_AUTO_TEST_CASE(the_chunked_delta_rule_takes_a_decay_of_zero_or_below) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const std::int64_t tokens = batch.tokens.numel();
    const Tensor factors = (at::arange(tokens).remainder(3) - 1).unsqueeze(1);
    compare(
        [&](const Tensors& x) {
            return nn::delta_product(at::cat({x[0], x[1].sigmoid() * factors}, 1), 2, 1, 2, batch);
        },
        {{tokens, 2 * (4 * 8 + 1)}, {tokens, 2}}, 2e-4);
}

BOOST_AUTO_TEST_CASE(the_gru_is_libtorchs_on_each_question) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Tensor gates = at::randn({batch.tokens.numel(), 30});
    const Tensors weights{at::eye(30), at::randn({30, 10}) / 3, at::zeros({30}), at::randn({30})};
    require_same_by_question(
        batch, gates, nn::gru(gates, weights[1], weights[3], batch), [&](const Tensor& x) {
            return std::get<1>(at::gru(x.unsqueeze(1), at::zeros({1, 1, 10}), weights, true, 1, 0,
                                       false, false, false))
                .flatten();
        });
}

BOOST_AUTO_TEST_CASE(the_lstm_is_libtorchs_on_each_question) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Tensor gates = at::randn({batch.tokens.numel(), 40});
    const Tensors weights{at::eye(40), at::randn({40, 10}) / 3};
    const Tensor zeros = at::zeros({1, 1, 10});
    require_same_by_question(
        batch, gates, nn::lstm(gates, weights[1], batch), [&](const Tensor& x) {
            return std::get<1>(at::lstm(x.unsqueeze(1), {zeros, zeros}, weights, false, 1, 0, false,
                                        false, false))
                .flatten();
        });
}

BOOST_AUTO_TEST_CASE(the_scans_are_sums_over_earlier_tokens) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const auto after_each = [](const Tensor& x) { return x.sum(0, true) - x.cumsum(0); };
    const Tensor both = at::rand({batch.tokens.numel(), 2, 7}) + 0.01;
    require_same_by_question(
        batch, both, nn::scan(both.select(1, 0), both.select(1, 1), batch), [&](const Tensor& x) {
            return (after_each(x.select(1, 0).log()).exp() * x.select(1, 1)).sum(0);
        });

    const Tensor input = at::randn({batch.tokens.numel(), 3 * 7 + 2 * 4});
    const Tensor rates = at::rand({4, 7}) + 0.01;
    const Tensor skip = at::randn({7});
    require_same_by_question(
        batch, input, nn::selective_scan(input, rates.log().flatten(), skip, batch),
        [&](const Tensor& x) {
            const auto part = x.split_with_sizes({7, 7, 7, 4, 4}, 1);
            const Tensor step = part[2].exp().log1p();
            const Tensor left = (-after_each(step).unsqueeze(1) * rates).exp();
            const Tensor read =
                at::einsum("tnc,tc,tn,n->c", {left, step * part[0], part[3], part[4][-1]});
            return (read + skip * part[0][-1]) * at::silu(part[1][-1]);
        });
}

BOOST_AUTO_TEST_CASE(the_delta_rule_is_a_product_of_householder_matrices) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Tensor input = at::randn({batch.tokens.numel(), 4 * 6 + 2});
    for (const double strongest : {1, 2}) {
        require_same_by_question(
            batch, input, nn::delta_rule(input, 1, strongest, batch), [&](const Tensor& x) {
                Tensor memory = at::zeros({6, 6});
                Tensors part;
                for (const Tensor& token : x.unbind()) {
                    part = token.split_with_sizes({6, 6, 6, 6, 1, 1});
                    const Tensor key = part[1] / part[1].norm();
                    const Tensor beta = strongest * part[4].sigmoid();
                    memory = memory.mm(part[5].sigmoid() * (at::eye(6) - beta * key.outer(key))) +
                             beta * part[2].outer(key);
                }
                return at::rms_norm(memory.mv(part[0] / part[0].norm()), {6}, {}, 1e-4) *
                       at::silu(part[3]);
            });
    }
}

BOOST_AUTO_TEST_CASE(a_wrong_shape_is_an_error_and_a_nan_stays_one) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const auto broken = [&](std::int64_t columns) {
        return at::full({batch.tokens.numel(), columns}, std::nan(""));
    };
    const std::vector<std::function<Tensor(const Tensor&)>> operations{
        [&](const Tensor& x) { return nn::scan(broken(18), x, batch); },
        [&](const Tensor& x) { return nn::gru(x, at::ones({18, 6}), at::ones({18}), batch); },
        [&](const Tensor& x) {
            return nn::selective_scan(x, at::ones({12}), at::ones({4}), batch);
        },
        [&](const Tensor& x) { return nn::delta_rule(x, 1, 1, batch); },
        [&](const Tensor& x) { return nn::delta_product(x, 2, 2, 1, batch); },
        [&](const Tensor& x) { return nn::silu_convolution(x, at::ones({4, 18}), {}, batch); }};
    for (const auto& operation : operations) {
        BOOST_TEST(operation(broken(18)).isnan().all().item<bool>());
        BOOST_CHECK_THROW(operation(broken(19)), c10::Error);
        BOOST_CHECK_THROW(operation(at::ones({3, 18})), c10::Error);
    }
    BOOST_TEST(nn::lstm(broken(20), at::ones({20, 5}), batch).isnan().all().item<bool>());
    BOOST_CHECK_THROW(nn::lstm(broken(19), at::ones({20, 5}), batch), c10::Error);
    BOOST_CHECK_THROW(nn::lstm(broken(20), at::ones({15, 5}), batch), c10::Error);
}

BOOST_AUTO_TEST_SUITE_END()
