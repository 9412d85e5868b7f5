// Every fused kernel, for every instruction set of this processor, against plain LibTorch.

#include <map>

#include <ATen/core/grad_mode.h>
#include "kernel_support.hpp"
#include "nn/attention.hpp"
#include "nn/chain.hpp"
#include "nn/cpu/table.hpp"
#include "nn/dispatch.hpp"
#include "nn/loss.hpp"
#include "nn/precision.hpp"

BOOST_AUTO_TEST_SUITE(kernels)
using namespace kernel_support;

namespace {

boost::test_tools::assertion_result has_bf16(boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result result(nn::cpu::active() != nullptr &&
                                               nn::cpu::active()->has_bf16);
    result.message() << "this processor has no AVX512-BF16";
    return result;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_loss_matches_with_large_and_masked_logits) {
    for (const std::int64_t words : {1, 5, 43, 8195}) {
        const Tensor targets = at::arange(9).remainder(words);
        const Tensor masked = at::arange(words).ge(9) & at::arange(words).remainder(7).eq(0);
        compare(
            [&](const Tensors& x) {
                return nn::cross_entropy((x[0] * 5 - 200).masked_fill(masked, -INFINITY), targets,
                                         3);
            },
            {{9, words}});
    }
    const Tensor first = at::zeros({1}, at::kLong);
    for (const float broken : {NAN, INFINITY})
        BOOST_TEST(nn::cross_entropy(at::tensor({0.F, broken}).view({1, 2}), first, 1)
                       .isnan()
                       .item<bool>());
    BOOST_CHECK_THROW(nn::cross_entropy(at::zeros({1, 2}), first + 2, 1), c10::Error);
}

BOOST_AUTO_TEST_CASE(linear_matches_at_ragged_deep_and_wide_shapes) {
    for (const auto& [tokens, in, out] : {std::array<std::int64_t, 3>{1, 1, 1},
                                          {5, 3, 7},
                                          {64, 64, 192},
                                          {1101, 48, 43},
                                          {203, 601, 290},
                                          {1030, 300, 272},
                                          {1501, 390, 403}}) {
        compare([](const Tensors& x) { return nn::linear(x[0], x[1]); }, {{tokens, in}, {out, in}});
        compare([](const Tensors& x) { return nn::linear(x[0], x[1], x[2]); },
                {{tokens, in}, {out, in}, {out}});
        compare([](const Tensors& x) { return nn::linear(x[0], x[1], x[2]); },
                {{tokens, in}, {out, in}, {tokens, out}});
    }
}

BOOST_AUTO_TEST_CASE(bf16_products_round_their_operands,
                     *boost::unit_test::precondition(has_bf16)) {
    const auto in_bf16 = [](const Tensors& x) {
        const nn::PrecisionScope scope(nn::Precision::bf16, at::kCPU);
        return nn::linear(x[0], x[1]);
    };
    for (const auto& [tokens, in, out] :
         {std::array<std::int64_t, 3>{1, 1, 1}, {5, 3, 7}, {1101, 48, 43}, {203, 601, 290}}) {
        compare(in_bf16, {{tokens, in}, {out, in}}, 1e-2);
    }
    const Tensors x{at::randn({64, 64}), at::randn({64, 64})};
    const auto rounded = [](const Tensor& exact) { return exact.to(at::kBFloat16).to(at::kFloat); };
    const auto gap_to = [&](const Tensor& expected) {
        return (in_bf16(x) - expected).abs().max().item<double>();
    };
    BOOST_TEST(gap_to(at::linear(rounded(x[0]), rounded(x[1]))) < 1e-4);
    BOOST_TEST(gap_to(at::linear(x[0], x[1])) > 1e-2);
}

BOOST_AUTO_TEST_CASE(products_of_small_whole_numbers_are_exact_in_every_layout_and_precision) {
    at::manual_seed(2);
    Random random(2);
    for (int trial = 0; trial < 64; ++trial) {
        const auto side = [&] { return 1 + random.below(random.below(3) == 0 ? 1100 : 70); };
        const std::int64_t rows = side(), columns = side(), depth = side();
        const auto numbers = [](std::int64_t down, std::int64_t along, bool turned) {
            return turned ? at::randint(-8, 9, {along, down}, at::kFloat).t()
                          : at::randint(-8, 9, {down, along}, at::kFloat);
        };
        const auto matrix = [](const Tensor& of) {
            return nn::cpu::Matrix{of.const_data_ptr<float>(), of.stride(0), of.stride(1)};
        };
        const Tensor left = numbers(rows, depth, (trial & 1) != 0);
        const Tensor right = numbers(depth, columns, (trial & 2) != 0);
        const Tensor addend = numbers((trial & 4) != 0 ? rows : 1, columns, false);
        const bool adds = (trial & 8) != 0;
        const Tensor expected = adds ? left.mm(right) + addend : left.mm(right);
        for (const std::string& name : nn::available_kernels()) {
            if (name == "libtorch") continue;
            nn::use_kernels(name);
            const Tensor result = at::full({rows + 1, columns}, std::nan(""));
            nn::cpu::active()->multiply({rows, columns, depth, matrix(left), matrix(right),
                                         result.data_ptr<float>(),
                                         adds ? addend.const_data_ptr<float>() : nullptr,
                                         addend.size(0) == 1 ? 0 : columns, trial >= 16});
            BOOST_TEST(result.narrow(0, 0, rows).equal(expected), name << ", trial " << trial);
            BOOST_TEST(result[rows].isnan().all().item<bool>(), name << " wrote past the result");
        }
    }
    nn::use_kernels(nn::available_kernels()[0]);
}

BOOST_AUTO_TEST_CASE(a_scope_says_bf16_exactly_where_the_numbers_show_it) {
    const Tensor x = at::randn({64, 64});
    for (const std::string& name : nn::available_kernels()) {
        nn::use_kernels(name);
        const Tensor exact = nn::linear(x, x);
        const nn::PrecisionScope scope(nn::Precision::bf16, at::kCPU);
        const bool rounded = !nn::linear(x, x).equal(exact);
        BOOST_TEST(scope.used_bf16() == rounded, name);
    }
    nn::use_kernels(nn::available_kernels()[0]);
}

BOOST_AUTO_TEST_CASE(row_kernels_match) {
    for (const auto& [tokens, width] : {std::array<std::int64_t, 2>{1, 6}, {37, 64}, {300, 42}}) {
        compare([](const Tensors& x) { return nn::rms_norm(x[0], x[1], 1e-6); },
                {{tokens, width}, {width}});
        for (const double scale : {1.0, 50.0}) {
            compare([=](const Tensors& x) { return nn::swiglu(x[0] * scale); }, {{tokens, width}});
            compare([=](const Tensors& x) { return nn::gelu(x[0] * scale); }, {{tokens, width}});
        }
        for (const std::int64_t rows : {3, 500}) {
            compare(
                [=](const Tensors& x) {
                    return nn::gather(x[0], at::arange(tokens).mul(7).remainder(rows));
                },
                {{rows, width}});
        }
    }
}

BOOST_AUTO_TEST_CASE(chains_match_their_links_one_by_one) {
    using nn::Link;
    for (const auto& [tokens, width, hidden] :
         {std::array<std::int64_t, 3>{1, 2, 3}, {97, 64, 128}, {1203, 21, 35}, {30, 192, 384}}) {
        compare(
            [](const Tensors& x) {
                return nn::through(x[0],
                                   {{Link::rms_norm, x[1]},
                                    {Link::product, x[2] / 8},
                                    {Link::swiglu},
                                    {Link::product, x[3]}},
                                   x[0]);
            },
            {{tokens, width}, {width}, {2 * hidden, width}, {width, hidden}});
        compare(
            [](const Tensors& x) {
                return nn::through(x[0],
                                   {{Link::product, x[1] / 8, x[2]},
                                    {Link::gelu},
                                    {Link::rms_norm, x[2]},
                                    {Link::product, x[3], x[4]}},
                                   x[5]);
            },
            {{tokens, width}, {hidden, width}, {hidden}, {5, hidden}, {5}, {tokens, 5}});
    }
}

BOOST_AUTO_TEST_CASE(a_chain_in_bf16_is_near_the_exact_one,
                     *boost::unit_test::precondition(has_bf16)) {
    compare(
        [](const Tensors& x) {
            const nn::PrecisionScope scope(nn::Precision::bf16, at::kCPU);
            return nn::through(
                x[0],
                {{nn::Link::product, x[1] / 8}, {nn::Link::swiglu}, {nn::Link::product, x[2]}},
                x[0]);
        },
        {{1203, 72}, {200, 72}, {72, 100}}, 2e-2);
}

BOOST_AUTO_TEST_CASE(a_chain_gives_the_bits_of_its_links_in_each_precision_and_without_gradients) {
    const Tensor x = at::randn({500, 64}), up = at::randn({200, 64}), down = at::randn({64, 100});
    for (const nn::Precision precision : {nn::Precision::fp32, nn::Precision::bf16}) {
        for (const bool with_gradient : {false, true}) {
            const nn::PrecisionScope scope(precision, at::kCPU);
            const at::AutoGradMode mode(with_gradient);
            const nn::Links links{
                {nn::Link::product, up}, {nn::Link::swiglu}, {nn::Link::product, down}};
            BOOST_TEST(
                nn::through(x, links, x).equal(nn::linear(nn::swiglu(nn::linear(x, up)), down, x)));
        }
    }
}

BOOST_AUTO_TEST_CASE(attention_reads_a_table_of_words_and_the_keys_of_distinct_tokens) {
    for (const host::Layout layout : {host::Layout::trees, host::Layout::chains}) {
        const nn::Batch batch = random_batch(layout, false);
        const nn::DistinctTokens distinct(batch, 4096);
        BOOST_REQUIRE(distinct.firsts.defined());
        for (const nn::Heads heads : {nn::Heads{4, 4, 16}, {4, 2, 6}}) {
            const std::int64_t count = distinct.firsts.numel();
            const std::int64_t queries = heads.count * heads.width;
            const std::int64_t keys = 2 * heads.kv_count * heads.width;
            const auto placing = [&] {
                return nn::Placing{nn::rotary_table(batch.length, heads.width, 10000)};
            };
            for (const nn::DistinctTokens& kept : {distinct, nn::DistinctTokens()}) {
                compare(
                    [&](const Tensors& x) {
                        return nn::attend_by_word(x[0], batch, heads, placing(), kept);
                    },
                    {{5, queries + keys}});
            }
            compare(
                [&](const Tensors& x) {
                    return nn::attend_at_readouts(batch.read(distinct.spread(x[0])), x[1], batch,
                                                  heads, placing(), distinct);
                },
                {{count, queries}, {count, keys}});
        }
    }
}

BOOST_AUTO_TEST_CASE(attention_and_convolution_match_on_trees_chains_and_padding) {
    for (const nn::Batch& batch : every_layout()) {
        const std::int64_t tokens = batch.tokens.numel();
        compare([&](const Tensors& x) { return nn::short_convolution(x[0], x[1], batch); },
                {{tokens, 21}, {5, 21}});
        for (const nn::Heads heads :
             {nn::Heads{4, 4, 16}, {4, 2, 8}, {3, 1, 6}, {2, 2, 64}, {1, 1, 40}}) {
            const std::int64_t queries = heads.count * heads.width;
            const std::int64_t keys = 2 * heads.kv_count * heads.width;
            for (const Tensor& rotary :
                 {Tensor(), nn::rotary_table(batch.length, heads.width, 10000)}) {
                compare(
                    [&](const Tensors& x) {
                        return nn::attend_at_tokens(x[0], batch, heads, {rotary}, {});
                    },
                    {{tokens, queries + keys}});
                // Asking twice at one token is the same question twice, so the queries are
                // gathered.
                compare(
                    [&](const Tensors& x) {
                        return nn::attend_at_readouts(batch.read(x[0]), x[1], batch, heads,
                                                      {rotary});
                    },
                    {{tokens, queries}, {tokens, keys}});
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(alibis_slopes_are_the_papers_for_any_number_of_heads) {
    for (const std::vector<float>& exponents : {std::vector<float>{8},
                                                {2, 4, 6, 8},
                                                {2, 4, 6, 8, 1, 3},
                                                {1, 2, 3, 4, 5, 6, 7, 8, 0.5, 1.5, 2.5, 3.5}}) {
        BOOST_TEST(
            nn::alibi_slopes(std::ssize(exponents)).allclose(at::exp2(-at::tensor(exponents))));
    }
}

BOOST_AUTO_TEST_CASE(alibi_takes_a_slope_for_each_token_of_distance_in_the_question) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const std::int64_t tokens = batch.tokens.numel();
    const nn::Heads heads{4, 4, 16};
    const nn::Placing placing{.slopes = nn::alibi_slopes(4)};
    compare([&](const Tensors& x) { return nn::attend_at_tokens(x[0], batch, heads, placing, {}); },
            {{tokens, 192}});
    compare(
        [&](const Tensors& x) {
            return nn::attend_at_readouts(batch.read(x[0]), x[1], batch, heads, placing);
        },
        {{tokens, 64}, {tokens, 128}});

    const Tensor qkv = at::randn({tokens, 192});
    const Tensor mixed = nn::attend_at_tokens(qkv, batch, heads, placing, {});
    const Tensor published = at::tensor({1 / 4.0F, 1 / 16.0F, 1 / 64.0F, 1 / 256.0F});
    for (std::int64_t token = 0; token < tokens; token += 7) {
        const auto part =
            qkv.index_select(0, history_of(batch, token)).view({-1, 3, 4, 16}).unbind(1);
        const Tensor distance = at::arange(part[0].size(0)).flip(0).unsqueeze(1);
        const Tensor scores = (part[0][-1] * part[1]).sum(2) / 4 - distance * published;
        BOOST_TEST(mixed[token].allclose(
            (scores.softmax(0).unsqueeze(2) * part[2]).sum(0).flatten(), 1e-4, 1e-5));
    }
}

BOOST_AUTO_TEST_CASE(distinct_tokens_are_those_with_distinct_histories) {
    for (const host::Layout layout : {host::Layout::trees, host::Layout::chains}) {
        const nn::Batch batch = random_batch(layout, false);
        const nn::DistinctTokens distinct(batch, 512);
        const std::int64_t count = distinct.firsts.numel();
        BOOST_REQUIRE((count > 0 && count < batch.tokens.numel()));
        std::map<std::vector<std::int64_t>, std::int64_t> place_of;
        for (std::int64_t token = 0; token < batch.tokens.numel(); ++token) {
            std::vector<std::int64_t> history;
            for (auto at = token; at >= 0; at = batch.previous[at].item<std::int64_t>()) {
                history.push_back(batch.tokens[at].item<std::int64_t>());
            }
            const auto [entry, is_new] = place_of.try_emplace(history, std::ssize(place_of));
            BOOST_TEST(distinct.places[token].item<std::int64_t>() == entry->second);
            BOOST_TEST((distinct.firsts[entry->second].item<std::int64_t>() == token) == is_new);
        }
        for (const nn::Heads heads : {nn::Heads{4, 4, 16}, {4, 2, 6}}) {
            const Tensor rotary = nn::rotary_table(batch.length, heads.width, 10000);
            compare(
                [&](const Tensors& x) {
                    return nn::attend_at_tokens(x[0], batch, heads, {rotary}, distinct);
                },
                {{count, (heads.count + 2 * heads.kv_count) * heads.width}});
        }
    }
}

BOOST_AUTO_TEST_CASE(a_wrong_shape_is_an_error_and_a_nan_stays_one) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    BOOST_CHECK_THROW(nn::linear(at::ones({2, 3}), at::ones({3, 2})), c10::Error);
    BOOST_CHECK_THROW(nn::through(at::ones({2, 3}), {{nn::Link::product, at::ones({3, 2})}}),
                      c10::Error);
    BOOST_CHECK_THROW(nn::attend_by_word(at::ones({2, 48}), batch, {1, 1, 16}, {}, {}), c10::Error);
    BOOST_CHECK_THROW(nn::gather(at::ones({2, 3}), at::arange(3)), c10::Error);
    BOOST_CHECK_THROW(nn::attend_at_tokens(at::ones({3, 48}), batch, {1, 1, 16}, {}, {}),
                      c10::Error);
    const Tensor broken = at::full({batch.tokens.numel(), 48}, std::nan(""));
    for (const Tensor& result : {nn::swiglu(broken), nn::gelu(broken),
                                 nn::attend_at_tokens(broken, batch, {1, 1, 16}, {}, {})}) {
        BOOST_TEST(result.isnan().all().item<bool>());
    }
}

BOOST_AUTO_TEST_SUITE_END()
