#include <ATen/ATen.h>
#include <fmt/format.h>
#include <unistd.h>

#include "check/contract.hpp"
#include "model/causality.hpp"
#include "model/tensor_file.hpp"
#include "nn/stack/cache.hpp"

namespace tomnn::host {
namespace {

constexpr std::int64_t letters = 26;

/// A model of random text, with its weights shaken so that no special initial value hides a fault.
class Subject {
  public:
    explicit Subject(const Component& plugin, std::uint64_t seed = 7)
        : setup{plugin.settings, vocabulary.size(), 64, seed},
          network(*plugin.plugin, setup, at::kCPU) {
        shake_weights(network);
        network.model().eval();
    }

    LabelledBatch pack(const std::vector<Example>& examples) const {
        return network.batcher(vocabulary).make(examples);
    }

    Tensor logits(const std::vector<Example>& examples) const {
        const at::NoGradGuard no_gradient;
        at::manual_seed(setup.seed);  // so that dropout, in training, drops the same each time
        return network.logits(pack(examples).batch);
    }

    /// Of the summed loss over all `batches`, as one vector.
    Tensor gradient(const std::vector<std::vector<Example>>& batches,
                    bool checkpoint = false) const {
        for (const auto& examples : batches) {
            LabelledBatch packed = pack(examples);
            packed.batch.checkpoint = checkpoint;
            at::manual_seed(setup.seed);
            network.backward(at::cross_entropy_loss(network.logits(packed.batch), packed.targets,
                                                    {}, at::Reduction::Sum));
        }
        std::vector<Tensor> parts;
        for (const auto& [name, weight] : network.trainable()) {
            parts.push_back(weight.grad().defined() ? weight.grad().flatten()
                                                    : at::zeros({weight.numel()}));
            weight.mutable_grad().reset();
        }
        return at::cat(parts);
    }

    Vocabulary vocabulary = [] {
        Lexicon lexicon;
        for (char letter = 'a'; letter < 'a' + letters; ++letter) {
            lexicon.words.emplace_back(1, letter);
        }
        return Vocabulary(lexicon, true);
    }();
    ModelSetup setup;
    LoadedModel network;
};

std::string random_text(Random& random, std::int64_t words) {
    std::string text;
    for (; words > 0; --words) text += {static_cast<char>('a' + random.below(letters)), ' '};
    return text;
}

/// Of uneven lengths, with prompts that share beginnings.
std::vector<Example> random_examples() {
    Random random(1);
    std::vector<Example> examples;
    for (const std::int64_t length : {3, 37, 16, 1, 22}) {
        Example& example = examples.emplace_back(Example{random_text(random, length), {}});
        const std::string stem = random_text(random, 2);
        for (const std::string& start : {stem, std::string(), stem}) {
            example.questions.push_back({start + random_text(random, 1 + random.below(5)),
                                         random_text(random, 1).substr(0, 1),
                                         {}});
        }
    }
    return examples;
}

std::vector<std::vector<Example>> one_by_one(const std::vector<Example>& examples) {
    std::vector<std::vector<Example>> batches;
    for (const Example& example : examples) {
        for (const Question& question : example.questions) {
            batches.push_back({{example.context, {question}}});
        }
    }
    return batches;
}

void counts_parameters(const Component& plugin) {
    const Subject subject(plugin);
    std::int64_t built = 0;
    for (const auto& [name, weight] : subject.network.trainable()) built += weight.numel();
    const std::int64_t counted = plugin.plugin->factories->model_cost(subject.setup).parameters;
    require(built == counted,
            fmt::format("cost() counts {} parameters, but the model has {}", counted, built));
}

void seed_gives_one_model(const Component& plugin) {
    const Tensor first = Subject(plugin).logits(random_examples());
    require(first.isfinite().all().item<bool>(), "its logits are not finite");
    require(first.equal(Subject(plugin).logits(random_examples())),
            "it is not deterministic: one seed gave two different models or results");
}

void batch_independent(const Component& plugin) {
    const Subject subject(plugin);
    std::vector<Tensor> alone;
    for (const auto& batch : one_by_one(random_examples())) alone.push_back(subject.logits(batch));
    require_close(subject.logits(random_examples()), at::cat(alone),
                  "padding, or the other questions in a batch, changed a question's logits");
    require_independent_rows(subject.network, 28, true);
}

void gradients_add_up(const Component& plugin) {
    const Subject subject(plugin);
    const Tensor whole = subject.gradient({random_examples()});
    require(whole.abs().max().item<double>() > 0, "no gradient reaches its parameters");
    require_close(subject.gradient(one_by_one(random_examples())), whole,
                  "a batch's gradient is not the sum of its questions'");
}

void checkpoints_faithfully(const Component& plugin) {
    for (const bool training : {false, true}) {
        const auto gradient = [&](bool checkpoint) {
            const Subject subject(plugin);
            subject.network.model().train(training);
            return subject.gradient({random_examples()}, checkpoint);
        };
        const Tensor plain = gradient(false);
        require(plain.isfinite().all().item<bool>(), "its gradient is not finite");
        require_close(gradient(true), plain, "activation checkpointing changed the gradient");
    }
}

void saves_and_loads(const Component& plugin) {
    const Subject saved(plugin, 7);
    const Subject loaded(plugin, 8);
    const fs::path file =
        fs::temp_directory_path() / fmt::format("tomnn-check-{}.safetensors", getpid());
    save_tensors(file, saved.network.state());
    load_tensors(file, loaded.network.state());
    fs::remove(file);
    require(saved.logits(random_examples()).equal(loaded.logits(random_examples())),
            "a loaded copy answers differently: register every tensor as a parameter or a buffer");
}

void caches_faithfully(const Component& plugin) {
    const Subject subject(plugin);
    nn::Stack* stack = subject.network.stack();
    if (stack == nullptr) return;
    const at::NoGradGuard no_gradient;
    std::vector<Example> examples = random_examples();
    const nn::Batch prompts = subject.pack(examples).batch;
    nn::Cache cache(prompts);
    const auto cached = [&](const nn::Batch& batch) {
        const nn::Interception interception(*stack, cache);
        return subject.network.logits(batch);
    };
    Tensor logits = cached(prompts);
    Random random(3);
    for (int step = 0; step < 6 && cache.is_complete(); ++step) {
        require(at::allclose(logits, subject.logits(examples), 1e-3, 1e-3),
                "it writes other answers with the cache than without: cross between tokens only "
                "through nn::Pass");
        std::vector<std::int64_t> tokens;
        for (Example& example : examples) {
            for (Question& question : example.questions) {
                const std::string word = random_text(random, 1);
                question.prompt += " " + word;
                subject.vocabulary.encode(word, tokens);
            }
        }
        logits = cached(cache.next(at::tensor(tokens)));
    }
}

}  // namespace

std::vector<Clause> model_contract(const Component& plugin) {
    return {{"cost() counts its parameters", [&] { counts_parameters(plugin); }},
            {"a seed gives one model", [&] { seed_gives_one_model(plugin); }},
            {"it is causal", [&] { require_causality(Subject(plugin).network, 28, false); }},
            {"it is causal in training too",
             [&] { require_causality(Subject(plugin).network, 28, true); }},
            {"padding and batch-mates change no logit", [&] { batch_independent(plugin); }},
            {"accumulation changes no gradient", [&] { gradients_add_up(plugin); }},
            {"checkpointing changes no gradient, in training too",
             [&] { checkpoints_faithfully(plugin); }},
            {"the cache changes no logit", [&] { caches_faithfully(plugin); }},
            {"it survives saving and loading", [&] { saves_and_loads(plugin); }}};
}

}  // namespace tomnn::host
