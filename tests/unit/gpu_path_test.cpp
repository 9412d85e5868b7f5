// The operations and the autocast that a GPU takes, rehearsed on the CPU.

#include <ATen/ATen.h>
#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>
#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "../../bench/compare.hpp"
#include "../../bench/rig.hpp"
#include "eval/predictor.hpp"
#include "kernel_support.hpp"
#include "sweep/devices.hpp"
#include "sweep/memory.hpp"
#include "tomnn/nn/recurrences.hpp"
#include "train/muon.hpp"

BOOST_AUTO_TEST_SUITE(gpu_path)
using namespace tomnn;
using nn::Tensor;

namespace {

std::string quickstart_file() { return host::share_folder() / "experiments" / "quickstart.toml"; }

/// While it lives it allocates, and notes the most that was held.
class Scales : public c10::Allocator {
  public:
    Scales() {
        books().held = books().most = 0;
        c10::SetCPUAllocator(this);
    }
    ~Scales() override { c10::SetCPUAllocator(before_); }
    Scales(const Scales&) = delete;
    Scales& operator=(const Scales&) = delete;

    c10::DataPtr allocate(std::size_t bytes) override {
        void* data = ::operator new(bytes, alignment);
        const std::scoped_lock lock(books().mutex);
        books().held += books().sizes[data] = bytes;
        books().most = std::max(books().most, books().held);
        return {data, data, release, at::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, std::size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }
    static double peak() { return static_cast<double>(books().most); }

  private:
    struct Books {
        std::mutex mutex;
        std::map<void*, std::size_t> sizes;
        std::size_t held = 0, most = 0;
    };
    static constexpr std::align_val_t alignment{64};
    static Books& books() {
        static auto* one = new Books;  // tensors may outlive everything
        return *one;
    }
    static void release(void* data) {
        const std::scoped_lock lock(books().mutex);
        books().held -= std::min(books().held, books().sizes[data]);
        ::operator delete(data, alignment);
    }

    c10::Allocator* before_ = c10::GetCPUAllocator();
};

/// How often a forward pass calls each operator.
std::map<std::string, int> calls_in_a_pass(const support::Overrides& overrides) {
    static std::map<std::string, int> calls;
    const bench::Rig rig(quickstart_file(), overrides);
    const host::LabelledBatch packed = host::Stepper(rig.training).batches(0).at(0);
    const nn::GpuRehearsal rehearsal;
    const at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback(
        [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
            ++calls[call.name()];
            return nullptr;
        }));
    rig.network.logits(packed.batch);
    at::removeCallback(handle);
    return std::exchange(calls, {});
}

/// Counts the operations that a GPU would be given, forwards and backwards. A view is none.
/// LibTorch's GRU and RMSNorm are many on a CPU, but on a GPU one each. With the way back and the
/// sums of their gradients, they count as six.
class Operations {
  public:
    static std::map<std::string, int> in(const std::function<void()>& work) {
        const at::CallbackHandle handle =
            at::addThreadLocalCallback(at::RecordFunctionCallback(begin, end));
        work();
        at::removeCallback(handle);
        return std::exchange(state(), {}).counts;
    }

  private:
    static Operations& state() {
        static Operations one;
        return one;
    }
    static bool is_fused(std::string_view name) {
        return name == "aten::gru" || name == "aten::rms_norm";
    }
    static bool takes_work(const at::RecordFunction& call) {
        const std::string_view name = call.name();
        if (!name.starts_with("aten::") || name.starts_with("aten::empty")) return false;
        const auto schema = call.operator_schema();
        if (!schema || schema->returns().empty()) return true;
        const c10::AliasInfo* alias = schema->returns()[0].alias_info();
        return alias == nullptr || alias->isWrite();
    }

    static std::unique_ptr<at::ObserverContext> begin(const at::RecordFunction& call) {
        Operations& self = state();
        if (self.inside != nullptr) return nullptr;
        if (std::string_view(call.name()).starts_with("autograd::engine::evaluate_function")) {
            self.node = &call;  // which also adds up the node's gradients
        } else if (call.scope() == at::RecordScope::BACKWARD_FUNCTION) {
            if (self.fused_nodes.contains(call.seqNr())) self.inside = self.node;
        } else if (takes_work(call)) {
            self.counts[call.name()] += is_fused(call.name()) ? 6 : 1;
            self.inside = &call;
            self.first_node = at::sequence_number::peek();
        }
        return nullptr;
    }
    static void end(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
        Operations& self = state();
        if (self.inside != &call) return;
        self.inside = nullptr;
        while (is_fused(call.name()) && self.first_node < at::sequence_number::peek())
            self.fused_nodes.insert(static_cast<std::int64_t>(self.first_node++));
    }

    std::map<std::string, int> counts;
    const at::RecordFunction *inside = nullptr, *node = nullptr;
    std::uint64_t first_node = 0;
    std::set<std::int64_t> fused_nodes;
};

int operations_in_a_step(const std::string& manifest, const support::Overrides& overrides) {
    const bench::Rig rig(host::share_folder() / "experiments" / manifest, overrides);
    const nn::GpuRehearsal rehearsal;
    host::Stepper stepper(rig.training);
    int total = 0;
    for (const auto& [name, count] : Operations::in([&] { stepper.train_step(0); })) {
        total += count;
    }
    BOOST_TEST_MESSAGE(manifest << " takes " << total);
    return total;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_common_word_gets_all_of_its_gradient_in_bf16) {
    const Tensor table = at::zeros({2, 3}, at::kBFloat16).requires_grad_();
    nn::gather(table, at::ones({4096}, at::kLong)).sum().backward();
    BOOST_TEST(table.grad()[1].eq(4096).all().item<bool>());
    BOOST_TEST(table.grad()[0].eq(0).all().item<bool>());

    const host::Json gaps = bench::compare_steps(
        quickstart_file(),
        {"model.width=16", "model.feed_forward=16", "model.heads=1", "model.initialization=normal",
         "train.loss=all", "train.batch_size=512", "task.questions_per_scene=1",
         "train.precision=fp32"},
        {"train.precision=bf16"});
    BOOST_TEST(gaps["precision"] == "bf16");
    BOOST_TEST(gaps["worst_gradient"].get<double>() < 0.02, gaps.dump());
}

BOOST_AUTO_TEST_CASE(a_weight_used_in_a_checkpoint_and_after_it_gets_both_gradients) {
    const nn::GpuRehearsal rehearsal;
    const auto gradient = [](bool checkpoint) {
        at::manual_seed(1);
        const Tensor weight = at::randn({8, 8}).requires_grad_();
        nn::Batch batch;
        batch.checkpoint = checkpoint;
        const auto layer = [&](const Tensor& x) { return nn::linear(x, weight); };
        const Tensor output = [&] {
            const nn::PrecisionScope scope(nn::Precision::bf16, at::kCPU);
            return layer(nn::checkpointed(batch, at::randn({4, 8}).requires_grad_(), layer));
        }();
        BOOST_TEST(output.scalar_type() == at::kBFloat16);
        output.sum().backward();
        return weight.grad();
    };
    BOOST_TEST(at::allclose(gradient(true), gradient(false), 1e-5, 1e-5));
}

BOOST_AUTO_TEST_CASE(libtorchs_recurrent_modules_and_our_recurrent_states_stay_in_fp32) {
    const support::Overrides lstm{"model.plugin=lstm", "train.batch_size=4",
                                  "train.precision=bf16"};
    const host::Json gaps = bench::compare_steps(quickstart_file(), lstm, {});
    BOOST_TEST(gaps["precision"] == "fp32");
    BOOST_TEST(gaps["gradient"].get<double>() < 1e-6);

    const nn::Batch batch = kernel_support::random_batch(host::Layout::trees, false);
    const Tensor input = at::rand({batch.tokens.numel(), 4}).to(at::kBFloat16);
    BOOST_TEST(at::allclose(nn::scan(input, input, batch).to(at::kFloat),
                            nn::scan(input.to(at::kFloat), input.to(at::kFloat), batch), 1e-5));
}

BOOST_AUTO_TEST_CASE(the_mask_is_made_once_for_all_layers) {
    const auto two = calls_in_a_pass({"model.layers=2"});
    const auto six = calls_in_a_pass({"model.layers=6"});
    BOOST_TEST(six.at("aten::scaled_dot_product_attention") == 6);
    for (const char* name : {"aten::minimum", "aten::logical_not"})
        BOOST_TEST(six.at(name) == two.at(name), name);
}

BOOST_AUTO_TEST_CASE(a_gru_or_an_lstm_is_two_library_calls_however_long_the_stories_are) {
    const auto calls =
        calls_in_a_pass({"model={plugin='stack', mixers=['gru', 'lstm'], layers=2}"});
    BOOST_TEST(calls.at("aten::gru") == 2);
    BOOST_TEST(calls.at("aten::lstm") == 2);
}

BOOST_AUTO_TEST_CASE(a_step_of_higher_orders_is_under_400_operations) {
    const int operations = operations_in_a_step("higher_orders.toml", {"stages=[]"});
    BOOST_TEST((operations > 200 && operations < 400), operations);
}

BOOST_AUTO_TEST_CASE(muon_gives_stacked_matrices_what_it_gives_each_alone_on_a_cpu) {
    const host::TrainOptions train = support::quickstart().train;
    const auto two_steps = [&](const std::set<std::string>& names, const host::Clipping& clipping) {
        at::manual_seed(1);
        host::NamedTensors matrices;
        for (const auto& [name, rows] : {std::pair{"tall", 24}, {"other", 24}, {"wide", 4}}) {
            Tensor weight = at::randn({rows, 8});
            weight.mutable_grad() = at::randn_like(weight) * (std::ssize(std::string(name)) - 3);
            if (names.contains(name)) matrices[name] = weight;
        }
        host::Muon muon(matrices, train);
        for (int step = 0; step < 2; ++step) muon.update(0.1, clipping);
        matrices.merge(muon.state());
        return matrices;
    };
    const std::set<std::string> all{"tall", "other", "wide"};
    const auto on_gpu = [&](bool skip) {
        const nn::GpuRehearsal rehearsal;
        return two_steps(
            all,
            {.norm = {}, .divisor = at::ones({}), .skip_on_device = at::ones({}) * (skip ? 1 : 0)});
    };
    const host::NamedTensors together = on_gpu(false), skipped = on_gpu(true);
    for (const std::string& one : all) {
        for (const auto& [name, alone] : two_steps({one}, {})) {
            BOOST_TEST(alone.allclose(together.at(name), 1e-4, 1e-5), name);
            BOOST_TEST(!alone.allclose(skipped.at(name), 1e-2, 1e-3), name);
        }
    }
    for (const auto& [name, untouched] : two_steps(all, {.norm = {}, .skip = true}))
        BOOST_TEST(untouched.equal(skipped.at(name)), name);
}

BOOST_AUTO_TEST_CASE(no_built_in_recurrence_goes_token_by_token) {
    constexpr int length = 1024;
    for (const std::string mixer : {"scan", "mamba", "delta", "deltanet"}) {
        const int operations = operations_in_a_step(
            "published/mqar.toml",
            {"model.mixers=['" + mixer + "']", "model.layers=1", "task.vocabulary=64",
             "task.length=" + std::to_string(length), "train.batch_size=4"});
        BOOST_TEST(operations < length, mixer << ": " << operations);
    }
}

BOOST_AUTO_TEST_CASE(auto_is_bf16_only_from_a_width_of_128) {
    for (const auto& [width, precision] : {std::pair{"64", "fp32"}, {"128", "bf16"}}) {
        const host::Json gaps = bench::compare_steps(
            quickstart_file(), {std::string("model.width=") + width, "train.batch_size=4"}, {});
        BOOST_TEST(gaps["precision"] == precision);
    }
}

BOOST_AUTO_TEST_CASE(cudnn_is_kept_from_attention_and_from_tf32_and_bytes_can_be_made_to_repeat) {
    for (const bool deterministic : {true, false}) {
        host::device_for(
            support::quickstart({deterministic ? "train.deterministic=true" : "seed=0"}).train, {});
        BOOST_TEST(at::globalContext().deterministicAlgorithms() == deterministic);
        BOOST_TEST(!at::globalContext().userEnabledCuDNNSDP());
        BOOST_TEST(!at::globalContext().allowTF32CuDNN());
        BOOST_TEST((at::globalContext().allowBF16ReductionCuBLAS() !=
                    at::CuBLASReductionOption::AllowReducedPrecisionWithSplitK));
    }
}

// The model has the paper's proportions.
BOOST_AUTO_TEST_CASE(the_plan_is_a_little_above_what_the_plain_operations_hold) {
    const host::Gpu gpu{"", 9, 0};
    for (const std::string precision : {"fp32", "bf16"}) {
        for (const std::string model : {"llama", "gpt2"}) {
            const Scales scales;
            const bench::Rig rig(
                quickstart_file(),
                {"model.plugin=" + model, "model.width=64", "model.heads=1",
                 "model.feed_forward=176", "model.layers=24", "model.initialization=normal",
                 "vocabulary.phrases=false", "task.questions_per_scene=1", "train.batch_size=8",
                 "train.precision=" + precision});
            const nn::GpuRehearsal rehearsal;
            host::Stepper(rig.training).train_step(0);
            const double ratio = Scales::peak() / host::memory_needed(rig.spec, rig.plan, &gpu);
            BOOST_TEST((ratio > 0.7 && ratio < 1), model << " " << precision << ": " << ratio);
        }
    }
}

BOOST_AUTO_TEST_CASE(the_plan_of_each_recurrence_is_within_half_of_what_it_holds) {
    const host::Gpu gpu{"", 9, 0};
    for (const std::string mixer : {"gru", "lstm", "scan", "mamba", "delta", "deltanet"}) {
        for (const auto& [heads, questions] : {std::pair{"4", "4"}, {"1", "1"}}) {
            const Scales scales;
            const bench::Rig rig(
                quickstart_file(),
                {"model={plugin='stack', mixers=['" + mixer +
                     "'], layers=2, width=64, heads=" + heads + "}",
                 std::string("task.questions_per_scene=") + questions, "train.batch_size=64"});
            const nn::GpuRehearsal rehearsal;
            at::globalContext().setUserEnabledMkldnn(false);  // a GPU has not its LSTM's workspace
            host::Stepper(rig.training).train_step(0);
            at::globalContext().setUserEnabledMkldnn(true);
            host::RunSpec in_fp32 = rig.spec;
            in_fp32.train.precision = "fp32";
            const double ratio = Scales::peak() / host::memory_needed(in_fp32, rig.plan, &gpu);
            BOOST_TEST_MESSAGE(mixer << " with " << heads << " heads: " << ratio);
            BOOST_TEST((ratio > 1 / 1.5 && ratio < 1.5),
                       mixer << " with " << heads << " heads: " << ratio);
        }
    }
}

BOOST_AUTO_TEST_CASE(auto_leaves_the_quickstart_on_the_cpu_and_moves_what_is_larger) {
    const auto moves = [](const std::string& manifest, const support::Overrides& overrides) {
        const bench::Rig rig(host::share_folder() / "experiments" / manifest, overrides);
        return host::gains_from_gpu(rig.spec, rig.plan);
    };
    BOOST_TEST(!moves("quickstart.toml", {}));
    BOOST_TEST(moves("quickstart.toml", {"train.batch_size=1024"}));
    BOOST_TEST(!moves("quickstart.toml", {"train.batch_size=1024", "train.steps=20"}));
    BOOST_TEST(moves("higher_orders.toml", {"stages=[]"}));
}

BOOST_AUTO_TEST_CASE(the_plan_of_scoring_is_never_far_below_what_a_mixer_holds) {
    const host::Gpu gpu{"", 9, 0};
    for (const std::string mixer :
         {"attention", "gru", "lstm", "scan", "mamba", "delta", "deltanet"}) {
        for (const auto& [layers, questions] : {std::pair{2, 1}, {4, 4}}) {
            const Scales scales;
            const bench::Rig rig(
                quickstart_file(),
                {fmt::format("model={{plugin='stack', mixers=['{}'], layers={}}}", mixer, layers),
                 fmt::format("task={{questions_per_scene={}, hard_questions=0}}", questions),
                 "evaluation.batch_size=64"});
            const Split& longest = *std::ranges::find(rig.plan.splits, "test_k3", &Split::name);
            std::vector<Example> examples;
            std::ranges::copy(rig.data.bare_examples(longest, 64 / questions),
                              std::back_inserter(examples));
            const nn::GpuRehearsal rehearsal;
            host::ModelPredictor(rig.network, rig.vocabulary, host::pass_limits(rig.spec))
                .predict(examples);
            const double ratio = Scales::peak() / host::scoring_memory(rig.plan, &gpu);
            BOOST_TEST_MESSAGE(mixer << " in " << layers << " layers: " << ratio);
            BOOST_TEST((ratio > 0.4 && ratio < 1.2),
                       mixer << " in " << layers << " layers: " << ratio);
        }
    }
}

BOOST_AUTO_TEST_CASE(claims_go_round_the_gpus) {
    const std::string own = std::to_string(getpid());
    const std::vector<host::Gpu> three{
        {"", 9, 0, own + "a"}, {"", 9, 0, own + "b"}, {"", 9, 0, own + "c"}};
    BOOST_TEST(host::claim_gpu(std::span(three).subspan(1, 1)) == 0);  // a command that sees only b
    for (const std::size_t expected : {0, 2, 0, 1, 2})
        BOOST_TEST(host::claim_gpu(three) == expected);
}

BOOST_AUTO_TEST_CASE(jobs_that_share_a_gpu_all_count_and_an_old_one_needs_room_for_fp32) {
    const host::RunSpec spec = support::quickstart();
    host::Plan plan;
    plan.activation_bytes = 10e9;
    const std::vector<host::Gpu> two(2, {"", 8, 12e9});
    BOOST_TEST(!memory_problem(spec, plan, two, 2, 1).has_value());
    BOOST_TEST(
        support::has(memory_problem(spec, plan, two, 3, 1).value_or(""), "run fewer at once"));
    const std::vector<host::Gpu> old(1, {"", 7, 12e9});
    BOOST_TEST(
        support::has(memory_problem(spec, plan, old, 1, 1).value_or(""), "train.accumulation"));
}

BOOST_AUTO_TEST_SUITE_END()
