#include "manifest/host_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

namespace tomnn::host {
namespace {

/// An option, and the member that takes its value.
template <class Table>
struct Field {
    std::variant<bool Table::*, std::int64_t Table::*, double Table::*, std::string Table::*,
                 std::vector<std::string> Table::*>
        member;
    Option option;
};
template <class Table>
using Fields = std::vector<Field<Table>>;

const Fields<TopOptions>& top_fields() {
    using T = TopOptions;
    static const Fields<T> fields{
        {&T::name,
         Option::text("name", "",
                      "Names the report and the default output folder; \"\" for the file's name.")},
        {&T::seed, Option::integer("seed", 0,
                                   "Seeds the data, the initial weights and the order of training.")
                       .range(0, 1e15)},
        {&T::plugin_path,
         Option::paths(
             "plugin_path",
             "Folders with plugins, searched with TOMNN_PLUGIN_PATH and the built-in one.")},
        {&T::variant, Option::text("variant", "",
                                   "Runs only this one of the [variants], or a list of them. A run "
                                   "records its own here.")},
        {&T::stage,
         Option::integer("stage", 0,
                         "The number of the run's stage, from 1. tomnn sets it from [[stages]].")
             .range(0, 1e4)},
    };
    return fields;
}

const Fields<VocabularyOptions>& vocabulary_fields() {
    using T = VocabularyOptions;
    static const Fields<T> fields{
        {&T::phrases,
         Option::flag("phrases", true,
                      "Read a task's fixed phrases as single tokens, not word by word.")},
        {&T::size,
         Option::integer("size", 0, "Fill the vocabulary up to this size with unused tokens.")
             .range(0, 1 << 22)},
        {&T::answers,
         Option::text("answers", "token", "An answer is one token, or its tokens and an end mark.")
             .one_of({"token", "sequence"})},
    };
    return fields;
}

const Fields<TrainOptions>& train_fields() {
    using T = TrainOptions;
    static const Fields<T> fields{
        {&T::steps, Option::integer("steps", 1000, "Optimiser steps; 0 leaves the model untrained.")
                        .range(0, 1e9)},
        {&T::epochs,
         Option::number("epochs", 0, "Passes over the training split, in place of steps.")
             .range(0, 1e6)},
        {&T::batch_size, Option::integer("batch_size", 128,
                                         "Questions in a step, over all micro-batches and ranks.")
                             .range(1, 1 << 20)},
        {&T::accumulation,
         Option::integer("accumulation", 1,
                         "Micro-batches that each rank divides a step into, to save memory.")
             .range(1, 1 << 20)},
        {&T::learning_rate,
         Option::number("learning_rate", 1e-3,
                        "The peak learning rate, which is reached at the end of the warm-up.")
             .range(0, 1e30)},
        {&T::warmup_steps,
         Option::integer("warmup_steps", 50, "Steps of linear warm-up, before the cosine decay.")
             .range(0, 1e9)},
        {&T::decay_to,
         Option::number("decay_to", 0,
                        "The learning rate at the last step, as a fraction of the peak.")
             .range(0, 1)},
        {&T::weight_decay,
         Option::number("weight_decay", 0.01, "AdamW's weight decay. It applies to matrices only.")
             .range(0, 100)},
        {&T::beta1, Option::number("beta1", 0.9, "AdamW's decay rate for the mean of the gradient.")
                        .range(0, 0.999999)},
        {&T::beta2, Option::number("beta2", 0.999, "AdamW's decay rate for the squared gradient.")
                        .range(0, 0.999999)},
        {&T::epsilon,
         Option::number("epsilon", 1e-8, "What AdamW adds to its denominator.").range(1e-30, 1)},
        {&T::clip_norm,
         Option::number("clip_norm", 1, "Largest norm of the gradient; 0 for no clipping.")
             .range(0, 1e30)},
        {&T::loss, Option::text("loss", "answer", "Predict the answer alone, or every token.")
                       .one_of({"answer", "all"})},
        {&T::shuffle_labels,
         Option::flag("shuffle_labels", false,
                      "A control: train on a random choice in place of each answer.")},
        {&T::validate_every,
         Option::integer("validate_every", 100, "Steps between validations; 0 for the end only.")
             .range(0, 1e9)},
        {&T::validation_questions,
         Option::integer("validation_questions", 2048,
                         "How many validation questions each validation asks.")
             .range(1, 1e7)},
        {&T::stop_at_accuracy,
         Option::number("stop_at_accuracy", 0,
                        "Stop training once the validation accuracy reaches this; 0 for never.")
             .range(0, 1)},
        {&T::log_every,
         Option::integer("log_every", 10, "Steps that each line of metrics.jsonl averages.")
             .range(1, 1e9)},
        {&T::checkpoint_every,
         Option::integer("checkpoint_every", 500,
                         "Steps between checkpoints; 0 for only on a signal and at the end.")
             .range(0, 1e9)},
        {&T::keep_every,
         Option::integer("keep_every", 0,
                         "Steps between checkpoints that are kept for good; 0 for none.")
             .range(0, 1e9)},
        {&T::start_from,
         Option::path(
             "start_from",
             "A run's folder, or a checkpoint in it, whose weights training starts from.")},
        {&T::device, Option::text("device", "auto", "auto takes a GPU if there is one.")
                         .one_of({"auto", "cpu", "cuda"})},
        {&T::precision,
         Option::text("precision", "auto",
                      "The precision of matrix products in training. auto takes bf16 if the device "
                      "has it, but on a CPU only for layers of width 128 or more.")
             .one_of({"auto", "fp32", "bf16"})},
        {&T::activation_checkpointing,
         Option::flag("activation_checkpointing", false,
                      "Recompute each layer in the backward pass, to save memory.")},
        {&T::deterministic,
         Option::flag(
             "deterministic", false,
             "Make a GPU give the same bytes each time, as a CPU does, at some cost in speed.")},
    };
    return fields;
}

const Fields<EvaluationOptions>& evaluation_fields() {
    using T = EvaluationOptions;
    static const Fields<T> fields{
        {&T::splits,
         Option::texts("splits", {},
                       "Splits to score; empty for all but the training and validation splits.")},
        {&T::questions,
         Option::integer(
             "questions", 8192,
             "Score at most this many questions of each split, in whole examples; 0 for all.")
             .range(0, 1e15)},
        {&T::batch_size,
         Option::integer("batch_size", 512, "At most this many questions in one forward pass.")
             .range(1, 1 << 20)},
        {&T::batch_tokens,
         Option::integer("batch_tokens", 32768, "At most this many tokens in one forward pass.")
             .range(1, 100'000'000)},
        {&T::mastery,
         Option::number("mastery", 0.99,
                        "A run with this validation accuracy has mastered its training.")
             .range(0, 1)},
        {&T::every,
         Option::integer("every", 0,
                         "Steps between evaluations during training, for history.csv; 0 for none.")
             .range(0, 1e9)},
        {&T::history_questions, Option::integer("history_questions", 512,
                                                "Questions of each split in an evaluation during "
                                                "training; 0 for as many as at the end.")
                                    .range(0, 1e15)},
    };
    return fields;
}

template <class Table>
Options options_of(const Fields<Table>& fields) {
    Options options;
    for (const Field<Table>& field : fields) options.push_back(field.option);
    return options;
}

template <class Table>
void fill(Table& table, const Fields<Table>& fields, const Settings& given) {
    table.given = given;
    for (const Field<Table>& field : fields) {
        const Value& value = given.entries().at(field.option.name).value;
        std::visit([&]<class Type>(Type Table::* member) { table.*member = std::get<Type>(value); },
                   field.member);
    }
}

}  // namespace

void HostOptions::adopt(const Settings& table) {
    if (table.table().empty()) fill(top, top_fields(), table);
    if (table.table() == "vocabulary") fill(vocabulary, vocabulary_fields(), table);
    if (table.table() == "train") fill(train, train_fields(), table);
    if (table.table() == "evaluation") fill(evaluation, evaluation_fields(), table);
}

const std::vector<std::pair<std::string, Options>>& host_tables() {
    static const std::vector<std::pair<std::string, Options>> tables{
        {"", options_of(top_fields())},
        {"vocabulary", options_of(vocabulary_fields())},
        {"train", options_of(train_fields())},
        {"evaluation", options_of(evaluation_fields())}};
    return tables;
}

std::string type_of(const Option& option) {
    constexpr std::array<const char*, std::variant_size_v<Value>> names{
        "true or false",           "a whole number",    "a number",      "text",
        "a list of whole numbers", "a list of numbers", "a list of text"};
    if (option.takes_list_too) return "text, or a list of text";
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
