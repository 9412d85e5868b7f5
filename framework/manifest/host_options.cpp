#include "manifest/host_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <tuple>

namespace tomnn::host {
namespace {

/// Lists the options of a table. If it is `given` their values, it puts each into its member.
struct Declarations {
    const Settings* given = nullptr;
    Options options = {};

    template <class Type>
    Option& operator()(Type& member, const char* name, std::type_identity_t<Type> value,
                       const char* help) {
        if (given != nullptr) member = std::get<Type>(given->entries().at(name).value);
        return options.emplace_back(Option{name, std::move(value), help});
    }
    template <class Type>
    void operator()(Type& member, const char* name, std::type_identity_t<Type> value,
                    std::pair<double, double> range, const char* help) {
        Option& option = (*this)(member, name, value, help);
        std::tie(option.minimum, option.maximum) = range;
    }
};

void declare(TopOptions& table, Declarations& option) {
    option(table.name, "name", "",
           "Names the report and the default output folder; \"\" for the file's name.");
    option(table.seed, "seed", 0, {0, 1e15},
           "Seeds the data, the initial weights and the order of training.");
    option(table.plugin_path, "plugin_path", {},
           "Folders with plugins, searched with TOMNN_PLUGIN_PATH and the built-in one.")
        .is_path = true;
    option(table.variant, "variant", "",
           "Runs only this one of the [variants], or a list of them. A run records its own here.");
    option(table.stage, "stage", 0, {0, 1e4},
           "The number of the run's stage, from 1. tomnn sets it from [[stages]].");
}

void declare(VocabularyOptions& table, Declarations& option) {
    option(table.phrases, "phrases", true,
           "Read a task's fixed phrases as single tokens, not word by word.");
    option(table.size, "size", 0, {0, 1 << 22},
           "Fill the vocabulary up to this size with unused tokens.");
    option(table.answers, "answers", "token",
           "An answer is one token, or its tokens and an end mark.")
        .choices = {"token", "sequence"};
    option(table.digits, "digits", false,
           "Read and write a number digit by digit. It needs answers = \"sequence\".");
}

void declare(TrainOptions& table, Declarations& option) {
    option(table.steps, "steps", 1000, {0, 1e9}, "Optimiser steps; 0 leaves the model untrained.");
    option(table.epochs, "epochs", 0, {0, 1e6},
           "Passes over the training split, in place of steps.");
    option(table.batch_size, "batch_size", 128, {1, 1 << 20},
           "Questions in a step, over all micro-batches and ranks.");
    option(table.accumulation, "accumulation", 1, {1, 1 << 20},
           "Micro-batches that each rank divides a step into, to save memory.");
    option(table.learning_rate, "learning_rate", 1e-3, {0, 1e30},
           "The peak learning rate, which is reached at the end of the warm-up.");
    option(table.warmup_steps, "warmup_steps", 50, {0, 1e9},
           "Steps of linear warm-up, before the schedule.");
    option(table.schedule, "schedule", "cosine",
           "How the rate falls after the warm-up. wsd holds it, and then lowers it linearly.")
        .choices = {"cosine", "linear", "wsd"};
    option(table.decay_fraction, "decay_fraction", 0.2, {0, 1},
           "The fraction of all steps over which wsd lowers the rate.");
    option(table.decay_to, "decay_to", 0, {0, 1},
           "The learning rate at the last step, as a fraction of the peak.");
    option(table.optimizer, "optimizer", "adamw",
           "muon updates the matrices inside the model, and leaves the other weights to AdamW.")
        .choices = {"adamw", "muon"};
    option(table.momentum, "momentum", 0.95, {0, 0.999999}, "Muon's momentum.");
    option(table.weight_decay, "weight_decay", 0.01, {0, 100},
           "The weight decay. It applies to matrices only.");
    option(table.beta1, "beta1", 0.9, {0, 0.999999},
           "AdamW's decay rate for the mean of the gradient.");
    option(table.beta2, "beta2", 0.999, {0, 0.999999},
           "AdamW's decay rate for the squared gradient.");
    option(table.epsilon, "epsilon", 1e-8, {1e-30, 1}, "What AdamW adds to its denominator.");
    option(table.clip_norm, "clip_norm", 1, {0, 1e30},
           "Largest norm of the gradient; 0 for no clipping.");
    option(table.loss, "loss", "answer", "Predict the answer alone, or every token.").choices = {
        "answer", "all"};
    option(table.shuffle_labels, "shuffle_labels", false,
           "A control: train on a random choice in place of each answer.");
    option(table.validate_every, "validate_every", 100, {0, 1e9},
           "Steps between validations; 0 for the end only.");
    option(table.validation_questions, "validation_questions", 2048, {1, 1e7},
           "How many validation questions each validation asks.");
    option(table.stop_at_accuracy, "stop_at_accuracy", 0, {0, 1},
           "Stop training once the validation accuracy reaches this; 0 for never.");
    option(table.log_every, "log_every", 10, {1, 1e9},
           "Steps that each line of metrics.jsonl averages.");
    option(table.checkpoint_every, "checkpoint_every", 500, {0, 1e9},
           "Steps between checkpoints; 0 for only on a signal and at the end.");
    option(table.keep_every, "keep_every", 0, {0, 1e9},
           "Steps between checkpoints that are kept for good; 0 for none.");
    option(table.start_from, "start_from", {},
           "A run's folder, or a checkpoint in it, whose weights training starts from.")
        .is_path = true;
    option(table.tuned, "tuned", {},
           "The keys that were chosen on validation. tomnn sets it from [tune].");
    option(table.device, "device", "auto",
           "auto takes a GPU if there is one, unless the run is small.")
        .choices = {"auto", "cpu", "cuda"};
    option(table.precision, "precision", "auto",
           "The precision of matrix products in training. auto takes bf16 if the device has it, "
           "but only from a width of 128.")
        .choices = {"auto", "fp32", "bf16"};
    option(table.activation_checkpointing, "activation_checkpointing", false,
           "Recompute each layer in the backward pass, to save memory.");
    option(table.deterministic, "deterministic", false,
           "Make a GPU give the same bytes each time, as a CPU does, at some cost in speed.");
    option(
        table.check_model, "check_model", true,
        "Refuse a model of your own, or of transformers, that reads later tokens or other rows.");
}

void declare(EvaluationOptions& table, Declarations& option) {
    option(table.splits, "splits", {},
           "Splits to score; empty for all but the training and validation splits.");
    option(table.questions, "questions", 8192, {0, 1e15},
           "Score at most this many questions of each split, in whole examples; 0 for all.");
    option(table.batch_size, "batch_size", 512, {1, 1 << 20},
           "At most this many questions in one forward pass.");
    option(table.batch_tokens, "batch_tokens", 32768, {1, 100'000'000},
           "At most this many tokens in one forward pass.");
    option(table.mastery, "mastery", 0.99, {0, 1},
           "A run with this validation accuracy has mastered its training.");
    option(table.every, "every", 0, {0, 1e9},
           "Steps between evaluations during training, for history.csv; 0 for none.");
    option(
        table.history_questions, "history_questions", 512, {0, 1e15},
        "Questions of each split in an evaluation during training; 0 for as many as at the end.");
}

template <class Table>
Options options_of(Table table) {
    Declarations all;
    declare(table, all);
    return all.options;
}

}  // namespace

void HostOptions::adopt(const Settings& table) {
    const auto fill = [&](auto& own) {
        Declarations all{&(own.given = table)};
        declare(own, all);
    };
    if (table.table().empty()) fill(top);
    if (table.table() == "vocabulary") fill(vocabulary);
    if (table.table() == "train") fill(train);
    if (table.table() == "evaluation") fill(evaluation);
}

const std::vector<std::pair<std::string, Options>>& host_tables() {
    static const std::vector<std::pair<std::string, Options>> tables{
        {"", options_of(TopOptions())},
        {"vocabulary", options_of(VocabularyOptions())},
        {"train", options_of(TrainOptions())},
        {"evaluation", options_of(EvaluationOptions())}};
    return tables;
}

const Options& sizing_options() {
    static const Options options{
        Option::integer(
            "parameters", 0,
            "Size the model to within 3% of this many parameters; 0 to leave it as it is.")
            .range(0, 1e13),
        Option::texts(
            "sized_by", {"width", "feed_forward"},
            "The options that model.parameters scales. The last makes up the difference.")};
    return options;
}

const Options& mixture_options() {
    static const Options options{
        Option::text("name", "",
                     "Starts the names of the task's splits; \"\" for the plugin's name."),
        Option::number("weight", 1,
                       "The task's part of each step's questions; 0 to only test on it.")
            .range(0, 1e9)};
    return options;
}

const Options& tune_options() {
    static const Options options{
        Option::integer("extensions", 2,
                        "How many values a search may add to a key of [train] whose best value is "
                        "at an edge of its grid.")
            .range(0, 16),
        Option::flag("stop_early", true,
                     "Stop a trial half-way if it is far behind one that has mastered training at "
                     "a higher rate.")};
    return options;
}

std::string type_of(const Option& option) {
    constexpr std::array<const char*, std::variant_size_v<Value>> names{
        "true or false",           "a whole number",    "a number",      "text",
        "a list of whole numbers", "a list of numbers", "a list of text"};
    if (option.takes_list_too) return "text, or a list of text";
    if (option.is_table) return "a table";
    if (option.takes_any_type) return "a number, text, true or false, or a list";
    const bool one = std::holds_alternative<std::string>(option.typical());
    const char* paths = one ? "a path" : "a list of paths";
    return fmt::format("{}{}", option.is_path ? paths : names[option.typical().index()],
                       option.takes_none ? R"(, or "none")" : "");
}

std::string allowed_for(const Option& option) {
    if (!option.choices.empty()) return fmt::to_string(fmt::join(option.choices, ", "));
    if (std::isinf(option.minimum) && std::isinf(option.maximum)) return "";
    const auto spell = [](double bound) { return fmt::format("{:.8g}", bound); };
    return fmt::format("{} to {}", spell(option.minimum), spell(option.maximum));
}

}  // namespace tomnn::host
