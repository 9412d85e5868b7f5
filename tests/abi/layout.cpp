// Prints what a built plugin relies on: the size of each frozen type, the place of each member,
// and the slot of each virtual function. It may use nothing newer than version 1.

#include <array>
#include <bit>
#include <cstddef>
#include <iostream>

#include "tomnn/csv.hpp"
#include "tomnn/nn/layers.hpp"
#include "tomnn/nn/model.hpp"
#include "tomnn/nn/shape.hpp"
#include "tomnn/safetensors.hpp"
#include "tomnn/task_abilities.hpp"

namespace {

/// In the Itanium ABI a pointer to a member starts with its offset, or its place in the table.
template <class Member>
std::ptrdiff_t place_of(Member member) {
    return std::bit_cast<std::array<std::ptrdiff_t, sizeof member / sizeof(std::ptrdiff_t)>>(
        member)[0];
}

template <class... Members>
void show(const char* names, std::size_t size, Members... members) {
    std::cout << names << ": " << size << " bytes";
    ((std::cout << ", " << place_of(members)), ...);
    std::cout << '\n';
}

}  // namespace

#define FROZEN(Type, ...)                                  \
    {                                                      \
        using T = Type;                                    \
        show(#Type, sizeof(T) __VA_OPT__(, ) __VA_ARGS__); \
    }
// These may gain members at their ends.
#define GROWING(Type, ...)           \
    {                                \
        using T = Type;              \
        show(#Type, 0, __VA_ARGS__); \
    }

int main() {
    using namespace tomnn;
    FROZEN(Option, &T::name, &T::default_value, &T::help, &T::minimum, &T::maximum, &T::choices,
           &T::is_path)
    FROZEN(Value)
    FROZEN(Settings)
    FROZEN(Settings::Entry, &T::value, &T::origin)
    FROZEN(Question, &T::prompt, &T::answer, &T::choices, &T::tags, &T::baselines)
    FROZEN(Example, &T::context, &T::questions)
    FROZEN(Split, &T::name, &T::role, &T::examples, &T::questions_per_example, &T::cluster_tag)
    FROZEN(Lexicon, &T::words, &T::phrases)
    FROZEN(Prediction, &T::probabilities, &T::choice, &T::token)
    FROZEN(HiddenStates, &T::width, &T::layers)
    FROZEN(Observation)
    FROZEN(Metric, &T::split, &T::slice, &T::name, &T::estimate)
    FROZEN(Estimate, &T::value, &T::count, &T::low, &T::high)
    FROZEN(Tally)
    FROZEN(Random)
    FROZEN(Permutation)
    FROZEN(Pair, &T::first, &T::second)
    FROZEN(ProbeLabel, &T::family, &T::target, &T::prompt, &T::label)
    FROZEN(Panel, &T::title, &T::held_out, &T::nodes, &T::edges, &T::text)
    FROZEN(Exhibit, &T::title, &T::caption, &T::panels)
    FROZEN(CsvRecord, &T::line, &T::fields)
    FROZEN(TensorBytes, &T::type, &T::shape, &T::bytes)
    FROZEN(Safetensors, &T::tensors, &T::metadata)
    FROZEN(ModelCost, &T::parameters, &T::flops_per_token, &T::flops_per_readout,
           &T::saved_floats_per_token, &T::checkpointed_floats_per_token)
    FROZEN(nn::Batch, &T::rows, &T::length, &T::branched, &T::checkpoint, &T::tokens, &T::positions,
           &T::previous, &T::ends, &T::slots, &T::row_starts, &T::readouts, &T::readout_starts)
    FROZEN(nn::DistinctTokens, &T::firsts, &T::first_starts, &T::places)
    FROZEN(nn::Heads, &T::count, &T::kv_count, &T::width)
    FROZEN(nn::Shape, &T::vocabulary, &T::width, &T::layers, &T::heads, &T::feed_forward,
           &T::tied_head, &T::initialization)
    FROZEN(nn::Linear, &T::weight, &T::bias)
    FROZEN(nn::RmsNorm, &T::weight)
    FROZEN(nn::SelfAttention, &T::heads, &T::qkv, &T::output)
    FROZEN(nn::SwiGlu, &T::gate_up, &T::down)
    FROZEN(nn::HuggingFaceModel, &T::config, &T::weights)

    GROWING(TaskSetup, &T::seed, &T::share_folder)
    GROWING(EvaluatorSetup, &T::seed)
    GROWING(ModelSetup, &T::vocabulary_size, &T::positions, &T::seed)
    GROWING(Factories, &T::options, &T::task, &T::evaluator, &T::model, &T::model_cost,
            &T::packed_rows)
    GROWING(Handshake, &T::api_major, &T::api_minor, &T::cxx_abi, &T::libtorch_major,
            &T::libtorch_minor, &T::kind, &T::name, &T::summary, &T::factories)

    // A function added to the end of an interface moves the next one of a class derived from it.
#define INTERFACE(Type, ...)                                       \
    {                                                              \
        struct T : Type { /* NOLINT(bugprone-macro-parentheses) */ \
            virtual void next() = 0;                               \
        };                                                         \
        show(#Type, sizeof(T), __VA_ARGS__, &T::next);             \
    }
    INTERFACE(Task, &T::splits, &T::lexicon, &T::example, &T::facts)
    INTERFACE(BareExamples, &T::bare_example)
    INTERFACE(Pairs, &T::pair_kinds, &T::pair)
    INTERFACE(ProbeLabels, &T::probe_labels)
    INTERFACE(Exhibits, &T::exhibits)
    INTERFACE(Predictor, &T::predict)
    INTERFACE(Inspector, &T::hidden_states)
    INTERFACE(Evaluation, &T::task, &T::splits, &T::predictor, &T::save, &T::warn)
    INTERFACE(Evaluator, &T::observe, &T::finish)
    INTERFACE(nn::Model, &T::forward)
    INTERFACE(nn::ShowsStates, &T::hidden_states)
    INTERFACE(nn::HuggingFaceExport, &T::hugging_face)
}
