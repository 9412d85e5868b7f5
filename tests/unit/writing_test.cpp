// The cache, answers of several tokens, and edits inside a model.

#include <ATen/ATen.h>

#include <set>

#include "eval/predictor.hpp"
#include "nn/cpu/table.hpp"
#include "support.hpp"
#include "tomnn/nn/shape.hpp"

BOOST_AUTO_TEST_SUITE(writing)
using namespace tomnn;
using nn::Tensor;

namespace {

using TokenIds = std::vector<std::int64_t>;

const host::Vocabulary letters({{"a", "b", "c", "d", "e"}}, true, WordBreaks::unicode,
                               host::Answers::sequence);

/// An outsider's block, with a tap, both plain recurrences, a local attention and, if asked, an
/// operation of its own.
struct OwnBlock : nn::Block {
    using nn::Block::Block;
    nn::Linear& in = add<nn::Linear>("in", shape.width, 2 * shape.width);
    Tensor bias = register_parameter("bias", 3 * at::randn({10}));

    nn::States forward(nn::States x, const nn::Pass& pass) override {
        const auto [keep, value] = nn::chunks<2>(in(x));
        Tensor mixed = pass.recur(pass.scan(keep.sigmoid(), value), {shape.width},
                                  [](const Tensor& given, Tensor& state) {
                                      return state = (given + state.roll(1, 1) + 0.3).tanh();
                                  });
        mixed = mixed +
                pass.attend(mixed.repeat({1, 3}), {2, 2, shape.width / 2}, {7, bias.view({2, 5})});
        if (settings.flag("opaque")) {
            mixed = pass.across(mixed, [](const Tensor& all, const nn::Batch& batch) {
                return all + all.index_select(0, batch.previous.clamp_min(0)) *
                                 batch.previous.ge(0).unsqueeze(1);
            });
        }
        return x + pass.tap("mixed", mixed);
    }
};

struct OwnModel : nn::Stack {
    explicit OwnModel(const ModelSetup& setup) : Stack(setup, nn::Design::of<OwnBlock>()) {}
};

host::LoadedModel own_network(bool opaque) {
    static const tomnn::detail::Factories factories{.model = &tomnn::detail::make_model<OwnModel>};
    static const host::Plugin plugin{
        .name = "own",
        .kind = "model",
        .summary = {},
        .file = {},
        .label = "own",
        .factories = &factories,
        .options = nn::shape_options({Option::flag("opaque", false, "")})};
    Settings settings("model", plugin.options);
    settings.set("opaque", opaque);
    return {plugin, {settings, letters.size(), 96, 1}, at::kCPU};
}

host::LoadedModel built_in(const std::string& model) {
    return {support::quickstart({"model.initialization=kaiming", model}),
            {letters.size(), 96},
            at::kCPU};
}

std::vector<host::Tree> random_prompts(Random random) {
    const auto some = [&](std::int64_t count) {
        TokenIds ids(count);
        for (std::int64_t& id : ids) id = 2 + random.below(5);
        return ids;
    };
    std::vector<host::Tree> trees;
    for (int tree = 0; tree < 8; ++tree) {
        trees.push_back({some(1 + random.below(9))});
        for (int branch = 0; branch < 3; ++branch)
            trees.back().branches.push_back({some(random.below(4))});
    }
    return trees;
}

std::int64_t rows_through_products = 0;

}  // namespace

BOOST_AUTO_TEST_CASE(cached_decoding_writes_what_uncached_decoding_does) {
    const at::NoGradGuard no_gradient;
    std::vector<host::LoadedModel> networks{own_network(false), own_network(true)};
    for (const char* model :
         {"model.kv_heads=2", "model.plugin=gpt2", "model={plugin='canon', width=128}",
          "model={plugin='stack', mixers=['lstm']}",
          "model={plugin='stack', mixers=['gru', 'scan', 'attention', 'delta'], layers=4, loops=2, "
          "kv_heads=2, position_scheme='alibi'}",
          "model={plugin='stack', mixers=['mamba', 'attention', 'deltanet'], layers=3, window=5, "
          "householders=2, feed_forwards=['experts', 'none'], loops=2, prelude=1, "
          "input_injection=true}"}) {
        networks.push_back(built_in(model));
    }
    Random random(4);
    for (const host::LoadedModel& network : networks) {
        const std::vector<host::Tree> prompts = random_prompts(random.stream(random.next()));
        TokenIds limits(24);
        for (std::int64_t& limit : limits) limit = 1 + random.below(40);
        const auto cached =
            host::Decoder(network, letters, {64}).write(prompts, limits, letters.end_mark());
        const auto uncached =
            host::Decoder(network, letters, {64}, [&](const nn::Batch& batch, auto /*owners*/) {
                return network.logits(batch);
            }).write(prompts, limits, letters.end_mark());
        BOOST_TEST((cached == uncached), network.label());
        BOOST_TEST(std::set(cached.begin(), cached.end()).size() > 8, network.label());
    }
}

BOOST_AUTO_TEST_CASE(each_further_token_takes_the_same_products) {
    const at::NoGradGuard no_gradient;
    const host::LoadedModel network = built_in("model.plugin=canon");
    static const nn::cpu::Table* const real = nn::cpu::active();
    nn::cpu::Table counting = *real;
    counting.multiply = [](const nn::cpu::Product& product) {
        rows_through_products += product.rows;
        real->multiply(product);
    };
    nn::cpu::exchange(&counting);
    TokenIds rows;
    for (const std::int64_t length : {10, 20, 30}) {
        host::Decoder(network, letters, {1}).write({{{2, 3}, {{}}}}, {&length, 1}, -1);
        rows.push_back(std::exchange(rows_through_products, 0));
    }
    nn::cpu::exchange(real);
    BOOST_TEST(rows[1] > rows[0]);
    BOOST_TEST(rows[2] - rows[1] == rows[1] - rows[0]);
}

BOOST_AUTO_TEST_CASE(a_scene_is_packed_once_with_a_read_out_before_each_token_of_each_answer) {
    const host::Vocabulary words({{"a", "b", "c"}}, true, WordBreaks::unicode,
                                 host::Answers::scratchpad);  // 2 to 4; <end> 5, <answer> 6
    host::Rows rows;
    host::Packer(words, host::Layout::trees)
        .add_answered(
            "a a",
            std::vector<Question>{
                {.prompt = "c", .answer = "b a", .choices = {}, .scratchpad = "a"}, {"b", "c", {}}},
            rows);
    BOOST_TEST(rows.tokens == (TokenIds{2, 2, 3, 6, 4, 4, 2, 6, 3, 2}));
    BOOST_TEST(rows.previous == (TokenIds{-1, 0, 1, 2, 3, 1, 5, 6, 7, 8}));
    BOOST_TEST(rows.readouts == (TokenIds{5, 6, 7, 8, 9, 2, 3, 4}));
    BOOST_TEST(rows.targets == (TokenIds{2, 6, 3, 2, 5, 6, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_choice_is_as_likely_as_its_tokens_and_its_end_one_after_another) {
    const at::NoGradGuard no_gradient;
    const host::Vocabulary single(letters.tokens(), WordBreaks::unicode);
    for (const char* model : {"model.plugin=llama", "model.plugin=lstm"}) {
        const host::LoadedModel network = built_in(model);
        const auto next = [&](const std::string& prompt, const std::string& token) {
            const Example example{"a b", {{prompt, "", {token}}}};
            return host::ModelPredictor(network, single, {1})
                .predict({&example, 1})[0]
                .probabilities[0];
        };
        const Example example{"a b", {{"c", "d", {"d e", "d", "a"}}, {"", "a", {"b", "a"}}}};
        const auto predictions = host::ModelPredictor(network, letters, {1}).predict({&example, 1});
        BOOST_CHECK_CLOSE(predictions[0].probabilities[0],
                          next("c", "d") * next("c d", "e") * next("c d e", "<end>"), 0.01);
        BOOST_CHECK_CLOSE(predictions[0].probabilities[1], next("c", "d") * next("c d", "<end>"),
                          0.01);
        BOOST_CHECK_CLOSE(predictions[1].probabilities[1], next("", "a") * next("a", "<end>"),
                          0.01);
    }
}

BOOST_AUTO_TEST_CASE(an_outsiders_stack_can_be_read_and_patched_also_at_its_own_tap) {
    const host::LoadedModel network = own_network(true);
    const host::Vocabulary single(letters.tokens(), WordBreaks::unicode);
    for (const host::Vocabulary* vocabulary : {&single, &letters}) {
        host::ModelPredictor predictor(network, *vocabulary, {2});
        const Example first{"a b", {{"c", "d", {"d", "e"}}}}, second{"e b", first.questions};
        const Recording source = predictor.record(second, 0);
        BOOST_TEST(source.tokens == (std::vector<std::string>{"e", "b", "c"}));
        BOOST_TEST_REQUIRE(source.activations.size() == 9);
        BOOST_TEST((source.activations[7].site == Site{"mixed", 1}));

        const Edit embedding{source.activations[0].site, 0, Edit::all,
                             std::span(source.activations[0].values).first(64)};
        const std::vector<Trial> trials{
            {&first}, {&first, 0, {embedding}}, {&first, 0, {{{"mixed", 1}}}}};
        const std::vector<Prediction> edited = predictor.predict_with(trials);
        const auto plain = [&](const Example& example) {
            return predictor.predict({&example, 1})[0].probabilities[0];
        };
        BOOST_CHECK_CLOSE(edited[0].probabilities[0], plain(first), 0.01);
        BOOST_CHECK_CLOSE(edited[1].probabilities[0], plain(second), 0.01);
        BOOST_TEST(std::abs(edited[2].probabilities[0] / plain(first) - 1) > 0.01);
        BOOST_TEST(std::abs(plain(second) / plain(first) - 1) > 0.01);
        const std::vector<Trial> nowhere{{&first, 0, {{{"mixed", 7}}}}};
        BOOST_CHECK_THROW(predictor.predict_with(nowhere), std::runtime_error);
    }
}

BOOST_AUTO_TEST_SUITE_END()
