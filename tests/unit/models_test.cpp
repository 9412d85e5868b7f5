// What the SDK promises a model's author, and what the built-in models say that they cost.

#include <ATen/ATen.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <cmath>

#include "nn/dispatch.hpp"
#include "nn/dropout.hpp"
#include "run/plan.hpp"
#include "support.hpp"
#include "tomnn/nn/kernels.hpp"
#include "tomnn/nn/shape.hpp"
#include "train/stepper.hpp"

BOOST_AUTO_TEST_SUITE(models)
using namespace tomnn;
using nn::Tensor;

namespace {

std::atomic<std::int64_t> live_bytes = 0;

/// While it lives, it keeps count of the bytes of the tensors that are made.
class CountingAllocator : public c10::Allocator {
  public:
    CountingAllocator() { c10::SetCPUAllocator(this); }
    ~CountingAllocator() override { c10::SetCPUAllocator(plain_); }

    c10::DataPtr allocate(std::size_t bytes) override {
        auto* block = static_cast<std::size_t*>(::operator new(bytes + header, alignment));
        live_bytes += static_cast<std::int64_t>(*block = bytes);
        void* data = block + header_words;
        return {data, data, release, at::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, std::size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }

  private:
    static constexpr std::size_t header = 64;
    static constexpr std::ptrdiff_t header_words = 8;
    static_assert(header_words * sizeof(std::size_t) == header);
    static constexpr std::align_val_t alignment{header};
    static void release(void* data) {
        auto* block = static_cast<std::size_t*>(data) - header_words;
        live_bytes -= static_cast<std::int64_t>(*block);
        ::operator delete(block, alignment);
    }

    c10::Allocator* plain_ = c10::GetCPUAllocator();
};

double counted_flops = 0;

/// Of the products with weights, from the shapes that LibTorch's operators are called with.
std::unique_ptr<at::ObserverContext> count_flops(const at::RecordFunction& call) {
    const std::string_view name = call.name();
    const auto inputs = call.inputs();
    if (name == "aten::linear") {
        counted_flops +=
            2 * static_cast<double>(inputs[0].toTensor().numel() * inputs[1].toTensor().size(0));
    }
    if (name == "aten::lstm") {  // each matrix meets each token
        const Tensor& input = inputs[0].toTensor();
        for (const Tensor& weight : inputs[2].toTensorVector()) {
            if (weight.dim() == 2)
                counted_flops +=
                    2 * static_cast<double>(weight.numel() * input.size(0) * input.size(1));
        }
    }
    return nullptr;
}

const std::string every_mixer =
    "model={plugin='stack', mixers=['gru', 'scan', 'delta', 'attention']}";

/// A model with one batch of the quickstart's data. It is too narrow to share rows' beginnings.
struct Loaded {
    explicit Loaded(const std::string& model, bool checkpointing = false)
        : spec(support::quickstart({model == "stack" ? every_mixer : "model.plugin=" + model,
                                    "model.layers=8", "model.feed_forward=256",
                                    "train.batch_size=32",
                                    std::string("train.activation_checkpointing=") +
                                        (checkpointing ? "true" : "false")})) {}

    host::RunSpec spec;
    host::Dataset data{spec};
    host::Vocabulary vocabulary = host::vocabulary_of(spec, data);
    host::ModelSize size = host::Planner(data, vocabulary).plan(spec).size;
    ModelCost cost = spec.model.plugin->factories->model_cost(host::ModelRequest(spec, size).setup);
    host::LoadedModel network{spec, size, at::kCPU};
    host::ProcessGroup alone;
    nn::Batch batch =
        host::Stepper({spec, data, vocabulary, network, alone, 1}).batches(0).at(0).batch;
    double tokens = static_cast<double>(batch.tokens.numel());
    double readouts = static_cast<double>(batch.readouts.numel());

    double floats_kept_per_token() const {
        network.logits(batch);  // so that buffers that stay are there already
        const CountingAllocator counting;
        const std::int64_t before = live_bytes;
        const Tensor logits = network.logits(batch);
        return static_cast<double>(live_bytes - before) / 4 / tokens;
    }
};

}  // namespace

BOOST_AUTO_TEST_CASE(cost_gives_the_flops_that_libtorch_is_asked_for) {
    nn::use_kernels("libtorch");
    for (const std::string model : {"llama", "canon", "gpt2", "stack", "lstm"}) {
        const Loaded loaded(model);
        counted_flops = 0;
        const auto handle =
            at::addThreadLocalCallback(at::RecordFunctionCallback(count_flops).needsInputs(true));
        loaded.network.logits(loaded.batch);
        at::removeCallback(handle);
        if (model !=
            "lstm") {  // each pair that attends takes a product for its score and one for its value
            const auto pairs = (loaded.batch.positions + 1).sum().item<double>();
            counted_flops +=
                4 * 64 * pairs * ((model == "stack" ? 1 : 7) + 2 * loaded.readouts / loaded.tokens);
        }
        const double claimed = loaded.tokens * loaded.cost.flops_per_token +
                               loaded.readouts * loaded.cost.flops_per_readout;
        BOOST_TEST_MESSAGE(model << " FLOPs, claimed over counted: " << claimed / counted_flops);
        BOOST_TEST(std::abs(claimed / counted_flops - 1) < 0.15,
                   model << " " << claimed / counted_flops);
    }
    nn::use_kernels(nn::available_kernels()[0]);
}

BOOST_AUTO_TEST_CASE(cost_bounds_the_memory_that_a_pass_keeps_and_checkpointing_frees_most) {
    for (const std::string model : {"llama", "canon", "gpt2", "stack", "lstm"}) {
        const Loaded plain(model);
        const double kept = plain.floats_kept_per_token();
        const double share = kept / plain.cost.saved_floats_per_token;
        BOOST_TEST_MESSAGE(model << " memory, kept over claimed: " << share);
        BOOST_TEST((share > 0.6 && share < 1.1), model << " " << share);
        if (model == "lstm") continue;
        const Loaded lean(model, true);
        BOOST_TEST(lean.floats_kept_per_token() < kept / 4, model);
        BOOST_TEST(lean.floats_kept_per_token() < lean.cost.checkpointed_floats_per_token, model);
    }
}

BOOST_AUTO_TEST_CASE(a_checkpointed_layer_runs_again_with_the_same_dropout) {
    const auto gradients = [](bool checkpoint, int expected_calls) {
        at::manual_seed(3);
        const Tensor x = at::randn({50, 8}).requires_grad_();
        const Tensor weight = at::randn({8}).requires_grad_();
        nn::Batch batch;
        batch.checkpoint = checkpoint;
        int calls = 0;
        const auto layer = [&](const Tensor& input) {
            ++calls;
            return nn::dropout(at::dropout(input * weight, 0.5, true), 0.25);
        };
        nn::checkpointed(batch, nn::checkpointed(batch, x, layer), layer).square().sum().backward();
        BOOST_TEST(calls == expected_calls);
        // The last part shows where the generator was left.
        return at::cat({x.grad().flatten(), weight.grad(), at::rand({4})});
    };
    BOOST_TEST(gradients(true, 4).allclose(gradients(false, 2)));
}

BOOST_AUTO_TEST_CASE(each_initialisation_has_the_deviation_that_its_help_says) {
    const double fan_in = 96, he = std::sqrt(2 / fan_in), uniform = 1 / std::sqrt(3 * fan_in);
    for (const auto& [scheme, of_matrix, of_embedding] : {std::tuple{"kaiming", he, he},
                                                          {"kaiming_uniform", uniform, 1.0},
                                                          {"local", uniform, 1.0},
                                                          {"normal", 0.02, 0.02}}) {
        torch::nn::Module module;
        const auto add = [&](const char* name, at::IntArrayRef shape) {
            return module.register_parameter(name, at::full(shape, std::nan("")));
        };
        const Tensor matrix = add("matrix", {400, 96});
        const Tensor filters = add("filters", {400, 32, 3});
        const Tensor embedding = add("embedding", {400, 96});
        const Tensor bias = add("bias", {400});
        nn::initialize(module, scheme, 1);
        for (const auto& [drawn, deviation] :
             {std::pair{matrix, of_matrix}, {filters, of_matrix}, {embedding, of_embedding}}) {
            BOOST_TEST(std::abs(drawn.std().item<double>() / deviation - 1) < 0.02, scheme);
            BOOST_TEST(std::abs(drawn.mean().item<double>() / deviation) < 0.02, scheme);
        }
        BOOST_TEST(bias.isnan().all().item<bool>());
    }
}

BOOST_AUTO_TEST_SUITE_END()
