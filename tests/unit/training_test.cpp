#include <ATen/ATen.h>
#include <torch/library.h>
#include <torch/optim/adamw.h>

#include "eval/predictor.hpp"
#include "nn/dispatch.hpp"
#include "nn/distinct.hpp"
#include "support.hpp"
#include "tomnn/nn/kernels.hpp"
#include "train/stepper.hpp"

BOOST_AUTO_TEST_SUITE(training)
using namespace tomnn;
using nn::Tensor;

namespace {

struct Rig {
    explicit Rig(const support::Overrides& overrides, c10::Device device = at::kCPU)
        : spec(support::quickstart(overrides)), network(spec, {vocabulary.size(), 160}, device) {}

    Tensor gradient_of_first_step() {
        stepper.accumulate(stepper.batches(0));
        std::vector<Tensor> parts;
        for (const auto& [name, weight] : network.trainable()) {
            parts.push_back(weight.grad().flatten());
        }
        return at::cat(parts);
    }

    host::RunSpec spec;
    host::Dataset data{spec};
    host::Vocabulary vocabulary = host::vocabulary_of(spec, data);
    host::LoadedModel network;
    host::ProcessGroup alone;
    host::Stepper stepper{{spec, data, vocabulary, network, alone, 10}};
};

/// The override that picks a model. "stack" gets every mixer, and all that it can have besides.
std::string picking(const std::string& model) {
    if (model != "stack") return "model.plugin=" + model;
    return "model={plugin='stack', mixers=['gru', 'scan', 'attention', 'delta'], layers=4, "
           "loops=2, "
           "convolution=2, position_scheme='alibi', negative_eigenvalues=true}";
}

double relative_gap(const Tensor& actual, const Tensor& expected) {
    return ((actual - expected).norm() / expected.norm()).item<double>();
}

/// Some operators have their meta kernels in Python only. This one finds the shapes on the CPU.
void shapes_from_cpu(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const auto stand_in = [&](const Tensor& tensor) {
        TORCH_CHECK(tensor.is_meta() || tensor.dim() == 0, operation.schema().name(),
                    " was given a tensor on ", tensor.device());
        return at::zeros(tensor.sizes(), tensor.scalar_type());
    };
    for (auto value = stack->end() - std::ssize(operation.schema().arguments());
         value != stack->end(); ++value) {
        if (value->isTensor() && value->toTensor().defined()) *value = stand_in(value->toTensor());
        if (!value->isTensorList()) continue;
        std::vector<Tensor> list = value->toTensorVector();
        std::ranges::transform(list, list.begin(), stand_in);
        *value = list;
    }
    operation.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    for (auto value = stack->end() - std::ssize(operation.schema().returns());
         value != stack->end(); ++value) {
        if (value->isTensor() && value->toTensor().defined()) {
            *value = value->toTensor().to(at::kMeta);
        }
    }
}

/// Lends it to all of those, but for the ones that would need values: on a GPU they wait.
torch::Library complete_the_meta_device() {
    using c10::DispatchKey;
    torch::Library library(torch::Library::IMPL, "aten", DispatchKey::Meta, __FILE__, __LINE__);
    for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
        const auto operation = c10::Dispatcher::singleton().findOp(name);
        if (!operation || !operation->hasSchema() || !name.name.starts_with("aten::")) continue;
        const std::array usable{DispatchKey::Meta, DispatchKey::CompositeImplicitAutograd,
                                DispatchKey::CompositeExplicitAutograd,
                                DispatchKey::CompositeExplicitAutogradNonFunctional};
        if (operation->hasTag(at::Tag::data_dependent_output) ||
            operation->hasTag(at::Tag::dynamic_output_shape) ||
            std::ranges::any_of(
                usable, [&](DispatchKey key) { return operation->hasKernelForDispatchKey(key); })) {
            continue;
        }
        library.impl(toString(name).c_str(),
                     torch::CppFunction::makeFromBoxedFunction<&shapes_from_cpu>());
    }
    return library;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_schedule_warms_up_then_follows_a_cosine) {
    const host::TrainOptions train =
        support::quickstart(
            {"train.learning_rate=1", "train.warmup_steps=10", "train.decay_to=0.2"})
            .train;
    for (const auto& [step, rate] :
         {std::pair{0, 0.1}, {9, 1.0}, {10, 1.0}, {60, 0.6}, {110, 0.2}}) {
        BOOST_TEST(std::abs(host::learning_rate_at(train, step, 110) - rate) < 1e-12);
    }
}

BOOST_AUTO_TEST_CASE(linear_falls_from_the_warm_up_and_wsd_holds_first) {
    for (const auto& [schedule, rates] : {std::pair{"linear", std::array{0.1, 1.0, 0.8, 0.4, 0.24}},
                                          {"wsd", {0.1, 1.0, 1.0, 1.0, 0.2 + 0.8 * 5 / 22}}}) {
        const host::TrainOptions train =
            support::quickstart({"train.learning_rate=1", "train.warmup_steps=10",
                                 "train.decay_to=0.2", std::string("train.schedule=") + schedule})
                .train;
        for (std::size_t at = 0; const int step : {0, 10, 35, 85, 105})
            BOOST_TEST(std::abs(host::learning_rate_at(train, step, 110) - rates.at(at++)) < 1e-12);
    }
}

BOOST_AUTO_TEST_CASE(muon_takes_the_matrices_inside_each_model) {
    for (const std::string model : {"llama", "gpt2", "stack", "lstm"}) {
        Rig rig({picking(model), "train.optimizer=muon"});
        std::set<std::string> of_muon, of_adamw;
        for (const auto& [name, moment] : rig.stepper.optimizer().state())
            (name.starts_with("momentum.") ? of_muon : of_adamw)
                .insert(name.substr(name.find('.') + 1));
        BOOST_TEST(!of_muon.empty());
        for (const auto& [name, weight] : rig.network.trainable()) {
            BOOST_TEST(of_muon.contains(name) != of_adamw.contains(name), name);
            if (weight.dim() != 2 || weight.size(0) == rig.vocabulary.size() ||
                support::has(name, "position") || support::has(name, "convolution"))
                BOOST_TEST(of_adamw.contains(name), name);
        }
    }
}

BOOST_AUTO_TEST_CASE(both_forms_of_adamw_follow_libtorchs_and_stop_at_a_nan) {
    const host::TrainOptions train =
        support::quickstart({"train.weight_decay=0.1", "train.clip_norm=50"}).train;
    for (const std::string& kernels : nn::available_kernels()) {
        nn::use_kernels(kernels);
        const Tensor ours = at::randn({70, 71}).requires_grad_();
        const Tensor theirs = ours.detach().clone().requires_grad_();
        host::Parameters parameters(host::Parameters::Named{{"w", ours}});
        host::AdamW optimizer(parameters, train);
        const auto update = [&](int step) {
            const host::Clipping clipping = parameters.clip_gradients(train.clip_norm);
            optimizer.update(step, 0.01, clipping);
            return clipping.norm;
        };
        torch::optim::AdamW peer(
            {theirs}, torch::optim::AdamWOptions(0.01).betas({0.9, 0.98}).weight_decay(0.1));
        for (int step = 0; step < 20; ++step) {
            const Tensor gradient =
                at::randn_like(ours) * (step % 2 == 0 ? 0.1 : 3);  // every other one is clipped
            ours.mutable_grad() = gradient.clone();
            theirs.mutable_grad() = gradient * (50 / gradient.norm()).clamp_max(1);
            BOOST_TEST(relative_gap(update(step), gradient.norm()) < 1e-5);
            peer.step();
        }
        for (const double value : {std::nan(""), 1.0}) {
            ours.mutable_grad() = at::full_like(ours, value);
            update(20);
        }
        BOOST_TEST(relative_gap(ours, theirs) < 1e-6, kernels);
    }
    nn::use_kernels(nn::available_kernels()[0]);
}

BOOST_AUTO_TEST_CASE(accumulation_checkpointing_and_kernels_change_no_gradient) {
    for (const std::string model : {"llama", "canon", "gpt2", "stack", "lstm"}) {
        for (const std::string loss : {"answer", "all"}) {
            const support::Overrides base{picking(model), "train.loss=" + loss,
                                          "train.batch_size=22", "train.precision=fp32"};
            const Tensor expected = Rig(base).gradient_of_first_step();
            support::Overrides divided = base;
            divided.insert(divided.end(),
                           {"train.accumulation=5", "train.activation_checkpointing=true"});
            BOOST_TEST(relative_gap(Rig(divided).gradient_of_first_step(), expected) < 1e-4,
                       model << " " << loss);
            nn::use_kernels("libtorch");
            BOOST_TEST(relative_gap(Rig(divided).gradient_of_first_step(), expected) < 1e-4,
                       model << " " << loss);
            nn::use_kernels(nn::available_kernels()[0]);
        }
    }
}

BOOST_AUTO_TEST_CASE(sharing_the_beginnings_of_rows_changes_no_gradient) {
    for (const std::string model : {"llama", "canon", "gpt2", "stack"}) {
        for (const std::string loss : {"answer", "all"}) {
            const auto gradient = [&](const std::string& setting) {
                Rig rig({"model.layers=3", picking(model), "model.width=256", "train.loss=" + loss,
                         "train.batch_size=10", "train.precision=fp32", setting});
                const nn::DistinctTokens distinct(rig.stepper.batches(0).at(0).batch, 256);
                BOOST_TEST(distinct.firsts.defined() == (setting != "train.accumulation=10"));
                return rig.gradient_of_first_step();
            };
            const Tensor row_by_row = gradient("train.accumulation=10");
            for (const std::string setting :
                 {"train.accumulation=1", "train.activation_checkpointing=true"}) {
                BOOST_TEST(relative_gap(gradient(setting), row_by_row) < 1e-4,
                           model << " " << loss << " " << setting);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(an_epoch_shows_each_question_once_in_a_new_order) {
    Rig rig({"task.plugin=recall", "task.examples=30", "task.questions_per_scene=3",
             "task.keys=1000", "train.batch_size=10", "model.plugin=lstm"});
    std::array<std::vector<std::vector<std::int64_t>>, 2> epochs;
    for (int step = 0; step < 18; ++step) {
        for (const Tensor& row : rig.stepper.batches(step).at(0).batch.tokens.unbind()) {
            epochs[step / 9].emplace_back(row.const_data_ptr<std::int64_t>(),
                                          row.const_data_ptr<std::int64_t>() + row.numel());
        }
    }
    BOOST_TEST((epochs[0] != epochs[1]));
    BOOST_TEST(std::set(epochs[0].begin(), epochs[0].end()).size() == 90U);
    BOOST_TEST(std::ranges::is_permutation(epochs[0], epochs[1]));
}

BOOST_AUTO_TEST_CASE(a_tie_or_a_nan_is_no_answer) {
    for (const double value : {0.0, std::nan("")}) {
        const Rig rig({});
        const Example example = rig.data.example(rig.data.splits()[0], 0);
        host::ModelPredictor predictor(rig.network, rig.vocabulary, {8});
        BOOST_TEST(!predictor.predict({&example, 1})[0].choice.empty());
        rig.network.state().at("head").detach().fill_(value);
        for (const Prediction& prediction : predictor.predict({&example, 1})) {
            BOOST_TEST((prediction.choice.empty() && prediction.token.empty()));
        }
    }
}

// The meta device has shapes but no values, so a tensor left on the CPU, or a value read back
// inside a step, is an error there as it would be a fault or a stall on a GPU.
BOOST_AUTO_TEST_CASE(a_step_stays_on_its_device_and_reads_nothing_back) {
    const torch::Library lent = complete_the_meta_device();
    for (const std::string model :
         {"model.plugin=llama", "model.plugin=canon", "model.plugin=gpt2",
          "model={plugin='stack', width=16, layers=5, mixers=['gru', 'scan', "
          "'mamba', 'delta', 'deltanet']}"}) {
        for (const std::string questions : {"1", "4"}) {
            Rig rig({model, "task.questions_per_scene=" + questions, "train.accumulation=2",
                     "train.activation_checkpointing=true"},
                    at::kMeta);
            const host::StepResult result = rig.stepper.train_step(0);
            BOOST_TEST((result.loss.is_meta() && result.gradient_norm.is_meta()));
            BOOST_CHECK_THROW(result.loss.item(), c10::Error);
            for (const auto& [name, moment] : rig.stepper.optimizer().state()) {
                BOOST_TEST(moment.is_meta(), name);
            }
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
