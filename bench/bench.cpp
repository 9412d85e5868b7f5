// tomnn's side of ./dev bench and of `tomnn selftest`:
//
//     tomnn_bench peak
//     tomnn_bench train|evaluate MANIFEST ROWS_FILE [KEY=VALUE]...
//     tomnn_bench compare MANIFEST [KEY=VALUE]... with [KEY=VALUE]...
//
// In the second form it writes its questions to ROWS_FILE as token ids for the peer. Then each
// number N on its input is answered by a line of JSON on N steps.

#include <ATen/ops/linear.h>
#include <ATen/ops/randn.h>
#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <iostream>

#include "compare.hpp"
#include "eval/predictor.hpp"
#include "model/hardware.hpp"
#include "nn/cpu/table.hpp"
#include "nn/distinct.hpp"
#include "rig.hpp"
#include "system/json.hpp"
#include "system/limits.hpp"
#include "system/plugin_call.hpp"
#include "tomnn/nn/kernels.hpp"
#include "train/stepper.hpp"

namespace {

using namespace tomnn;
using host::Json;

constexpr std::int64_t shared_batches = 16;

template <class Work>
double seconds_each(std::int64_t repeats, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) work(repeat);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(repeats);
}

void reply(const Json& json) { std::cout << host::dump(json) << '\n' << std::flush; }

/// The best FLOP/s of either library at any of a few sizes, the quickstart's among them.
Json peaks() {
    const at::NoGradGuard no_gradient;
    Json all;
    for (const auto& [rows, width] :
         {std::pair{2304, 64}, {1536, 512}, {2048, 1024}, {2048, 2048}}) {
        const at::Tensor x = at::randn({rows, width});
        const at::Tensor weight = at::randn({width, width});
        const auto measure = [&, flops = 2.0 * rows * width * width](const char* name,
                                                                     const auto& multiply) {
            const auto repeats = static_cast<std::int64_t>(1 + 1e10 / flops);
            double best = 0;
            for (int round = 0; round < 5; ++round) {
                best = std::max(best,
                                flops / seconds_each(repeats, [&](std::int64_t) { multiply(); }));
            }
            all[name][std::to_string(width)] = best;
        };
        measure("libtorch fp32", [&] { at::linear(x, weight); });
        measure("tomnn fp32", [&] { nn::linear(x, weight); });
        if (nn::cpu::active() == nullptr || !nn::cpu::active()->has_bf16) continue;
        measure("libtorch bf16", [left = x.to(at::kBFloat16), right = weight.to(at::kBFloat16)] {
            at::linear(left, right);
        });
        const nn::PrecisionScope scope(nn::Precision::bf16, at::kCPU);
        measure("tomnn bf16", [&] { nn::linear(x, weight); });
    }
    return all;
}

/// For each scene of the batch, each of its questions as a row of its own, which ends in the
/// answer.
Json rows_of(const host::LabelledBatch& packed) {
    const auto values = [](const at::Tensor& tensor) {
        const at::Tensor here = tensor.cpu();
        return at::IntArrayRef(here.const_data_ptr<std::int64_t>(), here.numel()).vec();
    };
    const auto targets = values(packed.targets), readouts = values(packed.batch.readouts);
    const auto previous = values(packed.batch.previous), tokens = values(packed.batch.tokens);
    const auto starts = values(packed.batch.readout_starts);
    Json scenes = Json::array();
    for (std::int64_t readout = 0; readout < packed.targets.numel(); ++readout) {
        if (readout == starts[scenes.size()]) scenes.push_back(Json::array());
        std::vector ids{targets[readout]};
        for (auto token = readouts[readout]; token >= 0; token = previous[token]) {
            ids.push_back(tokens[token]);
        }
        scenes.back().push_back(std::vector(ids.rbegin(), ids.rend()));
    }
    return scenes;
}

/// The plan's FLOPs for a step, less those that a Stack avoids on repeated beginnings, and llama on
/// its first projections, which are worked out per word.
double executed_flops(const host::RunSpec& spec, const host::Plan& plan, const nn::Batch& batch) {
    const std::int64_t width = spec.model.settings.integer("width");
    const auto& given = spec.model.settings.entries();
    const bool shares =
        !given.contains("mixers") || spec.model.settings.texts("mixers")[0] == "gru";
    const std::int64_t distinct =
        nn::DistinctTokens(batch, shares ? width : width / 8).pick(batch.tokens).numel();
    const std::int64_t per_word = spec.model.plugin->name == "llama" ? 18 * width * width : 0;
    return static_cast<double>(distinct) *
           (plan.flops / plan.tokens - static_cast<double>(per_word));
}

void serve_training(const host::Training& training, const host::Plan& plan,
                    const std::string& rows_file) {
    host::Stepper stepper(training);
    Json batches = Json::array();
    double flops = 0;
    for (std::int64_t step = 0; step < shared_batches; ++step) {
        const host::LabelledBatch packed = stepper.batches(step).at(0);
        batches.push_back(rows_of(packed));
        flops += executed_flops(training.spec, plan, packed.batch) / shared_batches;
    }
    host::write_json(rows_file, batches, -1);
    std::int64_t step = 0;
    Json losses = Json::array();
    for (; step < 3; ++step) losses.push_back(stepper.train_step(step).loss.item<double>());
    reply({{"check", losses},
           {"flops", flops},
           {"precision", stepper.used_bf16() ? "bf16" : "fp32"}});
    for (std::int64_t count = 0; std::cin >> count; step += count) {
        reply({{"seconds", seconds_each(count,
                                        [&](std::int64_t offset) {
                                            const host::StepResult result =
                                                stepper.train_step(step + offset);
                                            if (offset + 1 == count)
                                                result.gradient_norm.item();  // waits for a GPU
                                        })},
               {"data_seconds", seconds_each(count, [&](std::int64_t offset) {
                    stepper.batches(step + offset);
                })}});
    }
}

/// From text to probabilities, on every question of every test split of each scene.
void serve_evaluation(const host::Training& training, const std::string& rows_file) {
    constexpr std::int64_t scenes_in_batch = 32;
    std::vector<std::vector<Example>> batches(shared_batches);
    for (std::int64_t scene = 0; scene < shared_batches * scenes_in_batch; ++scene) {
        Example& merged = batches[scene / scenes_in_batch].emplace_back();
        for (const Split& split : training.data.splits()) {
            if (split.role != Role::test) continue;
            const Example part = training.data.example(
                split, spread(scene, shared_batches * scenes_in_batch, split.examples));
            merged.context = part.context;
            merged.questions.insert(merged.questions.end(), part.questions.begin(),
                                    part.questions.end());
        }
    }
    host::Batcher batcher = training.network.batcher(training.vocabulary);
    Json rows = Json::array();
    for (const auto& examples : batches) {
        rows.push_back(
            rows_of(batcher.make(scenes_in_batch, [&](std::int64_t begin, std::int64_t end,
                                                      host::Packer& packer, host::Rows& part) {
                for (; begin < end; ++begin) {
                    packer.add(examples[begin].context, examples[begin].questions, part);
                }
            })));
    }
    host::write_json(rows_file, rows, -1);
    host::ModelPredictor predictor(training.network, training.vocabulary,
                                   {scenes_in_batch * std::ssize(batches[0][0].questions)});
    const Question& first = batches[0][0].questions[0];
    const auto answer = std::ranges::find(first.choices, first.answer) - first.choices.begin();
    reply({{"check",
            Json::array({-std::log(predictor.predict(batches[0])[0].probabilities.at(answer))})}});
    for (std::int64_t count = 0; std::cin >> count;) {
        reply({{"seconds", seconds_each(count, [&](std::int64_t step) {
                    predictor.predict(batches[step % shared_batches]);
                })}});
    }
}

void serve(const std::vector<std::string>& words) {
    for (const std::string& setting : host::brief_spinning()) putenv(strdup(setting.c_str()));
    if (std::ranges::count(words, "train.device=cuda") > 0) host::open_cuda_library();
    host::use_threads(host::default_threads());
    if (words.at(0) == "peak") return reply(peaks());
    const std::string& manifest = words.at(1);
    if (words[0] == "compare") {
        const auto with = std::ranges::find(words, "with");
        return reply(bench::compare_steps(manifest, {words.begin() + 2, with},
                                          {with == words.end() ? with : with + 1, words.end()}));
    }
    const std::string& rows_file = words.at(2);
    const bench::Rig rig(manifest, {words.begin() + 3, words.end()});
    if (words[0] == "train") return serve_training(rig.training, rig.plan, rows_file);
    serve_evaluation(rig.training, rows_file);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        serve({argv + 1, argv + argc});
        return 0;
    } catch (...) {
        std::cerr << host::current_message() << '\n';
        return 1;
    }
}
