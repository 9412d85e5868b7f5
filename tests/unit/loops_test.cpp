// Loops, and what a block may give to training.

#include <set>

#include "kernel_support.hpp"
#include "nn/precision.hpp"
#include "tomnn/nn/mixer_stack.hpp"

BOOST_AUTO_TEST_SUITE(loops)
using namespace kernel_support;

namespace {

/// It multiplies by its layer's number, from 2, and adds the iteration.
struct CountingBlock : nn::Block {
    using nn::Block::Block;
    nn::States forward(nn::States x, const nn::Pass& pass) override {
        pass.log("step", at::tensor(pass.step()));
        pass.log("layer", at::tensor(layer));
        return x.tensor() * (layer + 2) + pass.iteration();
    }
};

struct Quiet : nn::FeedForward {
    using nn::FeedForward::FeedForward;
    nn::Linear& out = add<nn::Linear>("out", shape.width, shape.width);

    void draw_weights(Random random) override { out.weight.fill_(random.uniform()); }
    nn::States forward(const nn::States& x, const nn::Pass& /*pass*/) override { return out(x); }
};

nn::Design looped_design() { return nn::Design::of<CountingBlock>().layers(3).prelude(1).coda(1); }

/// Each gradient, of the logits and the extra loss.
Tensor gradients_with_experts(nn::Batch batch, bool checkpoint, double balance) {
    Settings settings("model", nn::MixerStack::options_with({"attention", "mamba", "deltanet"}));
    settings.set("feed_forwards", std::vector<std::string>{"experts"});
    for (const char* name : {"prelude", "active_experts"}) settings.set(name, std::int64_t{1});
    settings.set("loops", std::int64_t{2});
    settings.set("input_injection", true);
    settings.set("balance_loss", balance);
    nn::MixerStack model({settings, 5, 64, 1});
    batch.checkpoint = checkpoint;
    const Tensor loss = model.forward(batch).square().mean();
    (loss + model.extra_loss()).backward();
    Tensors parts;
    for (const Tensor& weight : model.parameters()) parts.push_back(weight.grad().flatten());
    return at::cat(parts);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_prelude_and_the_coda_run_once_and_the_input_comes_again) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Settings settings("model", nn::shape_options());
    nn::Stack model({settings, 5, 64, 1}, looped_design().loops(3).input_injection());
    const Tensors states = model.hidden_states(batch), iterations = model.iteration_states(batch);
    BOOST_TEST(model.depth() == 5);
    BOOST_REQUIRE(states.size() == 6U && iterations.size() == 3U);
    const Tensor input = 2 * states[0];
    Tensor x = 3 * input;
    for (int iteration = 0; iteration < 3; x = 3 * (x + input) + ++iteration)
        BOOST_TEST(iterations[iteration].allclose(x));
    BOOST_TEST(states.back().allclose(4 * iterations.back() + 3));
    BOOST_TEST(model.logits(states.back()).allclose(model.forward(batch)));
    BOOST_TEST(model.logged_scalars().at("layer").item<double>() == 1);
}

BOOST_AUTO_TEST_CASE(the_count_of_loops_follows_from_the_step_and_is_whole_in_scoring) {
    nn::Batch batch = random_batch(host::Layout::trees, false);
    const Settings settings("model", nn::shape_options());
    nn::Stack model({settings, 5, 64, 1}, looped_design().loops(5).fewest_loops(2));
    BOOST_TEST(model.iteration_states(batch).size() == 5U);
    std::set<std::size_t> counts;
    for (batch.step = 0; batch.step < 40; ++batch.step) {
        const std::size_t count = *counts.insert(model.iteration_states(batch).size()).first;
        BOOST_TEST(model.hidden_states(batch).size() == count + 3);
        BOOST_TEST(model.logged_scalars().at("step").item<std::int64_t>() == batch.step);
    }
    BOOST_TEST((counts == std::set<std::size_t>{2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_blocks_loss_has_one_gradient_with_checkpoints_and_with_rows_kept_apart) {
    const nn::Batch batch = random_batch(host::Layout::chains, false);
    const Tensor expected = gradients_with_experts(batch, false, 3);
    const auto gap = [&](const Tensor& other) {
        return ((other - expected).norm() / expected.norm()).item<double>();
    };
    BOOST_TEST(gap(gradients_with_experts(batch, true, 3)) < 1e-5);
    BOOST_TEST(gap(gradients_with_experts(batch, false, 2)) > 0.05);
    const nn::GpuRehearsal where_no_rows_are_shared;
    BOOST_TEST(gap(gradients_with_experts(batch, false, 3)) < 1e-4);
}

BOOST_AUTO_TEST_CASE(a_plugins_feed_forward_takes_its_slot_and_draws_its_own_weights) {
    const nn::FeedForwards own{{"quiet", nn::make_feed_forward<Quiet>}};
    Settings settings("model", nn::MixerStack::options_with({"gru", "gru", "gru"}, {}, {}, own));
    settings.set("feed_forwards", std::vector<std::string>{"quiet", "none"});
    std::set<double> drawn;
    for (const std::uint64_t seed : {1, 1, 2}) {
        const auto weights = nn::MixerStack({settings, 5, 64, seed}, {}, own).named_parameters();
        BOOST_TEST(!weights.contains("block1.feed_forward_norm.weight"));
        for (const char* name :
             {"block0.feed_forward.out.weight", "block2.feed_forward.out.weight"}) {
            BOOST_TEST(weights[name].eq(weights[name][0][0]).all().item<bool>());
            drawn.insert(weights[name][0][0].item<double>());
        }
    }
    BOOST_TEST(drawn.size() == 4U);
}

BOOST_AUTO_TEST_SUITE_END()
