// Attention with a window and a learned bias.

#include "kernel_support.hpp"
#include "nn/reference.hpp"
#include "tomnn/nn/mixer_stack.hpp"

BOOST_AUTO_TEST_SUITE(locality)
using namespace kernel_support;

BOOST_AUTO_TEST_CASE(fused_and_plain_attention_agree_at_tokens_at_readouts_and_by_word) {
    const auto with_bias = [](const Tensor& output, const Tensor& bias) {  // which may go unused
        return at::cat({output.flatten(), bias.flatten()});
    };
    for (const nn::Batch& batch : every_layout()) {
        const bool packed = batch.tokens.dim() == 1;
        const nn::DistinctTokens distinct =
            packed ? nn::DistinctTokens(batch, 128) : nn::DistinctTokens();
        const std::int64_t tokens = distinct.pick(batch.tokens).numel();
        for (const auto& [window, distances, width] :
             {std::tuple{2, 0, 16}, {5, 3, 6}, {19, 30, 16}, {0, 200, 6}}) {
            const nn::Heads heads{4, 2, width};
            const auto placing = [&](const Tensor& bias) {
                nn::Placing made{nn::rotary_table(64, width, 100),
                                 width == 6 ? nn::alibi_slopes(4) : Tensor()};
                made.locality = {window, distances > 0 ? bias : Tensor()};
                return made;
            };
            const std::vector<std::int64_t> bias{4, std::max(1, distances)};
            compare(
                [&](const Tensors& x) {
                    return with_bias(
                        nn::attend_at_tokens(x[0], batch, heads, placing(x[1]), distinct), x[1]);
                },
                {{tokens, 8 * heads.width}, bias}, 1e-4);
            compare(
                [&](const Tensors& x) {
                    const Tensor queries = x[2].index_select(0, batch.readouts);
                    return with_bias(nn::attend_at_readouts(queries, x[0], batch, heads,
                                                            placing(x[1]), distinct),
                                     x[1]);
                },
                {{tokens, 4 * heads.width}, bias, {batch.tokens.numel(), 4 * heads.width}}, 1e-4);
            if (!packed) continue;
            compare(
                [&](const Tensors& x) {
                    return with_bias(
                        nn::attend_by_word(x[0], batch, heads, placing(x[1]), distinct), x[1]);
                },
                {{5, 8 * heads.width}, bias}, 1e-4);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_token_attends_to_the_last_few_of_its_own_question_with_the_bias_of_each) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Tensor qkv = at::randn({batch.tokens.numel(), 24}), bias = at::randn({1, 4});
    nn::Placing placing;
    placing.locality = {6, bias};
    const Tensor output = nn::attend_at_tokens(qkv, batch, {1, 1, 8}, placing, {});
    for (std::int64_t token = 0; token < batch.tokens.numel(); ++token) {
        const auto latest_first =
            qkv.index_select(0, history_of(batch, token).flip(0).slice(0, 0, 6)).chunk(3, 1);
        const Tensor added =
            at::cat({bias[0], bias[0][3].expand({2})}).slice(0, 0, latest_first[1].size(0));
        const Tensor weights =
            (latest_first[1].mv(latest_first[0][0]) / std::sqrt(8) + added).softmax(0);
        BOOST_TEST(output[token].allclose(weights.matmul(latest_first[2]), 1e-4, 1e-5));
    }
}

BOOST_AUTO_TEST_CASE(the_weights_that_evaluators_see_are_those_that_mix_the_values) {
    const host::Vocabulary vocabulary({{"a"}}, true);
    const std::array one{Example{"a a a a a a a a", {{"a", "a", {}}}}};
    const nn::Batch batch =
        host::Batcher(vocabulary, host::Layout::trees, false, at::kCPU).make(one).batch;
    const Tensor qkv = at::randn({9, 24});
    nn::Placing placing;
    placing.slopes = nn::alibi_slopes(1);
    placing.locality = {4, at::randn({1, 3})};
    BOOST_TEST(nn::reference::attention_weights(qkv, batch, {1, 1, 8}, placing)[0]
                   .mm(qkv.narrow(1, 16, 8))
                   .allclose(nn::attend_at_tokens(qkv, batch, {1, 1, 8}, placing, {}), 1e-4, 1e-5));
}

BOOST_AUTO_TEST_CASE(the_window_bounds_the_state_and_a_plugins_own_window_stays_its_own) {
    const auto state_with = [](const Options& more, const char* option) {
        Settings settings("model", nn::MixerStack::options_with({"attention"}, {}, more));
        settings.set("convolution", std::int64_t{0});
        settings.set(option, std::int64_t{10});
        return nn::MixerStack({settings, 5, 64, 1}).state_size(50).value_or(0);
    };
    const Options own{Option::integer("window", 3, "")};
    BOOST_TEST(state_with({}, "window") == 2 * 64 * 10);
    BOOST_TEST(state_with(own, "window") == 2 * 64 * 50);
    BOOST_TEST(state_with(own, "stack_window") == 2 * 64 * 10);
}

BOOST_AUTO_TEST_SUITE_END()
