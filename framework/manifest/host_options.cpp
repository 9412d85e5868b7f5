#include "manifest/host_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

namespace tomnn::host {

const std::vector<std::pair<std::string, Options>>& host_tables() {
    static const std::vector<std::pair<std::string, Options>> tables{
        {"",
         {Option::text("name", "",
                       "Names the report and the default output folder; \"\" for the file's name."),
          Option::integer(
              "seed", 0,
              "Seeds the data, the initial weights and the order, each in a stream of its own.")
              .range(0, 1e15),
          Option::paths(
              "plugin_path",
              "Folders with plugins, searched with TOMNN_PLUGIN_PATH and the built-in one.")}},
        {"vocabulary",
         {Option::flag("phrases", true,
                       "Read a task's fixed phrases as single tokens, not word by word."),
          Option::integer("size", 0, "Fill the vocabulary up to this size with unused tokens.")
              .range(0, 1 << 22)}},
        {"train",
         {Option::integer("steps", 1000, "Optimiser steps; 0 leaves the model untrained.")
              .range(0, 1e9),
          Option::number("epochs", 0, "Passes over the training split, in place of steps.")
              .range(0, 1e6),
          Option::integer("batch_size", 128,
                          "Questions in a step, over all micro-batches and ranks.")
              .range(1, 1 << 20),
          Option::integer("accumulation", 1,
                          "Micro-batches that each rank divides a step into, to save memory.")
              .range(1, 1 << 20),
          Option::number("learning_rate", 1e-3, "The peak, after warm-up.").range(0, 1e30),
          Option::integer("warmup_steps", 50, "Steps of linear warm-up, before the cosine decay.")
              .range(0, 1e9),
          Option::number("decay_to", 0, "The share of the peak rate at which the decay ends.")
              .range(0, 1),
          Option::number("weight_decay", 0.01, "AdamW's, on matrices only.").range(0, 100),
          Option::number("beta1", 0.9, "AdamW's.").range(0, 0.999999),
          Option::number("beta2", 0.999, "AdamW's.").range(0, 0.999999),
          Option::number("epsilon", 1e-8, "AdamW's.").range(1e-30, 1),
          Option::number("clip_norm", 1, "Largest norm of the gradient; 0 for no clipping.")
              .range(0, 1e30),
          Option::text("loss", "answer", "Predict the answer alone, or every token.")
              .one_of({"answer", "all"}),
          Option::flag("shuffle_labels", false,
                       "A control: train on a random choice in place of each answer."),
          Option::integer("validate_every", 100, "Steps between validations; 0 for the end only.")
              .range(0, 1e9),
          Option::integer("validation_questions", 2048, "A sample of the validation split.")
              .range(1, 1e7),
          Option::number("stop_at_accuracy", 0, "Stop once validation reaches this; 0 for never.")
              .range(0, 1),
          Option::integer("log_every", 10, "Steps that each line of metrics.jsonl averages.")
              .range(1, 1e9),
          Option::integer("checkpoint_every", 500,
                          "Steps between checkpoints; 0 for only on a signal and at the end.")
              .range(0, 1e9),
          Option::text("device", "auto", "auto takes a GPU if there is one.")
              .one_of({"auto", "cpu", "cuda"}),
          Option::text("precision", "auto",
                       "Of matrix products in training. auto is bf16 on a GPU, and on a CPU that "
                       "has it for layers of width 128 or more. A run records what it used.")
              .one_of({"auto", "fp32", "bf16"}),
          Option::flag("activation_checkpointing", false,
                       "Recompute each layer in the backward pass, to save memory.")}},
        {"evaluation",
         {Option::texts("splits", {},
                        "Splits to score; empty for all but the training and validation splits."),
          Option::integer(
              "questions", 8192,
              "A sample of at most this many of each split, in whole examples; 0 for all.")
              .range(0, 1e15),
          Option::integer("batch_size", 512, "Questions in one forward pass.").range(1, 1 << 20),
          Option::number("mastery", 0.99,
                         "A run below this validation accuracy is marked, and averaged apart.")
              .range(0, 1)}},
    };
    return tables;
}

std::string type_of(const Option& option) {
    constexpr std::array<const char*, std::variant_size_v<Value>> names{
        "true or false",           "a whole number",    "a number",      "text",
        "a list of whole numbers", "a list of numbers", "a list of text"};
    if (option.takes_list_too()) return "text, or a list of text";
    if (!option.is_path) return names[option.default_value.index()];
    return std::holds_alternative<std::string>(option.default_value) ? "a path" : "a list of paths";
}

std::string allowed_for(const Option& option) {
    if (!option.choices.empty()) return fmt::to_string(fmt::join(option.choices, ", "));
    if (std::isinf(option.minimum) && std::isinf(option.maximum)) return "";
    const auto spell = [](double bound) { return fmt::format("{:.8g}", bound); };
    return fmt::format("{} to {}", spell(option.minimum), spell(option.maximum));
}

}  // namespace tomnn::host
