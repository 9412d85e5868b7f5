// Whatever a block does with nn::States gives what plain tensors would, and the tricks happen.

#include <ATen/record_function.h>

#include "kernel_support.hpp"
#include "nn/dispatch.hpp"
#include "nn/dropout.hpp"
#include "tomnn/nn/mixer_stack.hpp"

BOOST_AUTO_TEST_SUITE(stacks)
using namespace kernel_support;

namespace {

/// With `eager`, every value is worked out for every token as soon as it is named.
struct OddBlock : nn::Block {
    using nn::Block::Block;
    nn::RmsNorm& norm = add<nn::RmsNorm>("norm", shape.width);
    nn::Attention& first = add<nn::Attention>("first", setup, true);
    nn::Attention& second = add<nn::Attention>("second", setup);
    nn::Linear& own = add<nn::Linear>("own", shape.width, shape.width, true);
    nn::Linear& narrow = add<nn::Linear>("narrow", shape.width, 1);
    nn::Linear& qkv = add<nn::Linear>("qkv", shape.width, 3 * shape.width);
    Tensor offset = register_parameter("offset", at::ones({shape.width}));

    nn::States forward(nn::States x, const nn::Pass& pass) override {
        const auto now = [&](const nn::States& value) {
            return settings.flag("eager") ? nn::States(value.tensor()) : value;
        };
        const nn::States normed = now(norm(x));
        switch (settings.integer("form")) {
            case 0:  // side by side, the branch on the left
                return now(now(own(normed)) + x) + now(first(normed, pass));
            case 1:  // two mixers, and the norm last
                x = now(x + now(first(normed, pass)));
                return norm(now(x + now(second(x, pass))));
            case 2:  // mixed with tensors, some of which are broadcast
                return now(now(now(x + offset) + now(narrow(normed))) + 0.5 * first(normed, pass)) +
                       own(normed) * x;
            case 3: {  // looked at without a gradient first
                const nn::States branch = now(own(normed));
                const Tensor scale = [&] {
                    const at::NoGradGuard no_gradient;
                    return branch.tensor().abs().mean(1, true);
                }();
                return now(x + branch) + scale;
            }
            default:  // attention on what is no product
                return x + now(pass.attend(at::tanh(qkv(normed)), first.heads));
        }
    }
};

Settings odd_settings(std::int64_t width) {
    Settings settings("model", nn::shape_options({Option::flag("eager", false, ""),
                                                  Option::integer("form", 0, "")}));
    settings.set("width", width);
    return settings;
}

Tensor logits_and_gradients(nn::Model& model, const nn::Batch& batch) {
    const Tensor logits = model.forward(batch);
    logits.square().sum().backward();
    Tensors parts{logits.detach().flatten()};
    for (const Tensor& weight : model.parameters()) {
        parts.push_back(weight.grad().defined() ? weight.grad().flatten()
                                                : at::zeros({weight.numel()}));
    }
    return at::cat(parts);
}

std::vector<std::int64_t> rows_multiplied;

Settings listed(const std::vector<std::string>& mixers) {
    Settings settings("model", nn::MixerStack::options_with(mixers));
    settings.set("width", std::int64_t{16});
    settings.set("convolution", std::int64_t{0});
    return settings;
}

}  // namespace

BOOST_AUTO_TEST_CASE(deferring_changes_no_value_and_no_gradient_however_a_block_is_written) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    for (const std::int64_t width : {16, 128}) {
        for (std::int64_t form = 0; form < 5; ++form) {
            Settings settings = odd_settings(width);
            settings.set("form", form);
            const auto result = [&](bool eager) {
                settings.set("eager", eager);
                nn::Stack model({settings, 5, 64, 1}, nn::Design::of<OddBlock>().rotary(100));
                return logits_and_gradients(model, batch);
            };
            const Tensor expected = result(true);
            BOOST_TEST(((result(false) - expected).norm() / expected.norm()).item<double>() < 1e-5,
                       "form " << form << " at width " << width);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_first_product_is_made_per_word_and_the_last_ones_at_the_readouts) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    const Settings settings = listed({"attention", "attention"});
    nn::MixerStack model({settings, 5, 64, 1});
    nn::use_kernels("libtorch");
    const auto handle = at::addThreadLocalCallback(
        at::RecordFunctionCallback([](const at::RecordFunction& call)
                                       -> std::unique_ptr<at::ObserverContext> {
            if (std::string_view(call.name()) == "aten::linear")
                rows_multiplied.push_back(call.inputs()[0].toTensor().size(0));
            return nullptr;
        }).needsInputs(true));
    model.forward(batch);
    at::removeCallback(handle);
    nn::use_kernels(nn::available_kernels()[0]);
    const std::int64_t all = batch.tokens.numel(), read = batch.readouts.numel();
    // qkv, output, up, down; keys and values, queries, output, up, down; head
    BOOST_TEST(rows_multiplied ==
                   (std::vector<std::int64_t>{5, all, all, all, all, read, read, read, read, read}),
               boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_change_in_place_behind_a_layers_back_is_an_error) {
    const Tensor x = at::ones({3, 4});
    const nn::RmsNorm norm(4);
    const nn::States later = norm(x);
    x.mul_(2);
    BOOST_CHECK_THROW(later.tensor(), c10::Error);
}

BOOST_AUTO_TEST_CASE(loops_are_layers_that_share_their_weights) {
    const nn::Batch batch = random_batch(host::Layout::trees, false);
    Settings looped = listed({"gru", "attention"}), unrolled = looped;
    looped.set("loops", std::int64_t{3});
    unrolled.set("layers", std::int64_t{6});
    nn::MixerStack shared({looped, 5, 64, 1}), separate({unrolled, 5, 64, 2});
    for (const auto& parameter : separate.named_parameters()) {
        std::string name = parameter.key();
        if (name.starts_with("block")) name[5] = (name[5] - '0') % 2 == 0 ? '0' : '1';
        parameter->detach().copy_(shared.named_parameters()[name].detach());
    }
    BOOST_TEST(shared.forward(batch).equal(separate.forward(batch)));
    BOOST_TEST(shared.hidden_states(batch).size() == 7U);
}

BOOST_AUTO_TEST_CASE(
    dropout_acts_at_its_rate_in_training_alone_and_apart_in_rows_that_begin_alike) {
    const nn::Batch batch = random_batch(host::Layout::chains, false);
    Settings settings = listed({"gru"});
    settings.set("width", std::int64_t{128});
    nn::MixerStack plain({settings, 5, 64, 1});
    settings.set("dropout", 0.25);
    nn::MixerStack dropping({settings, 5, 64, 1});
    const Tensor dropped = dropping.hidden_states(batch)[0].eq(0);
    BOOST_TEST(std::abs(dropped.to(at::kFloat).mean().item<double>() - 0.25) < 0.03);
    BOOST_TEST(std::get<0>(at::unique_dim(dropped, 0)).size(0) == dropped.size(0));
    dropping.eval();
    BOOST_TEST(dropping.forward(batch).equal(plain.forward(batch)));
}

BOOST_AUTO_TEST_CASE(dropout_keeps_the_mean_follows_the_seed_and_masks_the_gradient_alike) {
    for (const std::int64_t width : {1, 7, 48}) {
        const Tensor x = at::ones({96000 / width, width}).requires_grad_();
        at::manual_seed(3);
        const Tensor dropped = nn::dropout(x, 0.2);
        BOOST_TEST(std::abs(dropped.mean().item<double>() - 1) < 0.01);
        BOOST_TEST((dropped.eq(0).to(at::kFloat).mean(0) - 0.2).abs().max().item<double>() < 0.04);
        const Tensor gradient = at::randn({width, x.size(0)}).t();
        dropped.backward(gradient);
        BOOST_TEST(x.grad().equal(gradient * dropped));
        BOOST_TEST(!nn::dropout(x, 0.2).equal(dropped));
        at::manual_seed(3);
        BOOST_TEST(nn::dropout(x, 0.2).equal(dropped));
    }
}

BOOST_AUTO_TEST_CASE(each_position_scheme_gives_another_model_and_none_knows_no_order) {
    nn::Batch batch = random_batch(host::Layout::chains, false);
    const std::int64_t last = batch.readouts[-1].item<std::int64_t>();
    nn::Batch turned = batch;
    turned.tokens = batch.tokens.clone();
    turned.tokens.narrow(0, last - 30, 30).copy_(batch.tokens.narrow(0, last - 30, 30).flip(0));
    for (const std::string scheme : {"none", "rotary", "learned", "alibi"}) {
        Settings settings = listed({"attention"});
        settings.set("position_scheme", scheme);
        nn::MixerStack model({settings, 5, 64, 1});
        BOOST_TEST(model.forward(batch)[-1].allclose(model.forward(turned)[-1], 1e-4, 1e-5) ==
                       (scheme == "none"),
                   scheme);
    }
}

BOOST_AUTO_TEST_SUITE_END()
