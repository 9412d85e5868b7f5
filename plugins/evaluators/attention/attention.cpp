// Where each head of attention looks.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tomnn/findings.hpp"
#include "tomnn/inside.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"
#include "tomnn/safetensors.hpp"

namespace {

using namespace tomnn;

struct Gaze {
    std::string layer;
    std::int64_t head;
    Tally top_weight = {}, tokens_back = {};
};

class Attention : public Evaluator {
  public:
    static Options options() {
        return {Option::integer("questions", 64,
                                "How many questions of each test split to average over.")
                    .range(1, 65536),
                Option::integer(
                    "maps", 1, "How many of those questions have their whole attention maps saved.")
                    .range(0, 1024)};
    }
    explicit Attention(const EvaluatorSetup& setup)
        : questions_(setup.settings.integer("questions")), maps_(setup.settings.integer("maps")) {}

    std::vector<Metric> finish(Evaluation& evaluation) override {
        if (!require_open_model(evaluation, "attention")) return {};
        Predictor& model = evaluation.predictor();
        std::vector<Metric> metrics;
        for (const Split& split : tests_among(evaluation.splits())) {
            for (const Gaze& gaze : watch(evaluation, model, split)) {
                const std::string slice = fmt::format("layer={}/head={}", gaze.layer, gaze.head);
                metrics.push_back({split.name, slice, "top_weight", gaze.top_weight.proportion()});
                metrics.push_back({split.name, slice, "tokens_back", gaze.tokens_back.mean()});
                const double weight = gaze.top_weight.proportion().value;
                if (!(weight > sharpest_)) continue;
                sharpest_ = weight;
                sentence_ = {
                    fmt::format(
                        "From the last token of {}, head {} of layer {} is the sharpest: it puts ",
                        split.name, gaze.head, gaze.layer),
                    share(weight), " on one token, ", Quantity{gaze.tokens_back.mean().value},
                    " back on average."};
            }
        }
        if (metrics.empty()) evaluation.warn("attention: this model has no attention");
        return metrics;
    }

    void explain(const std::vector<Metric>& /*metrics*/, const std::vector<Split>& /*splits*/,
                 Account& account) const override {
        account.set_unit("top_weight", Unit::share);
        if (!sentence_.empty()) account.say(sentence_);
        account.draw(plot_);
    }

  private:
    std::vector<Gaze> watch(Evaluation& evaluation, Predictor& model, const Split& split) {
        const Task& task = evaluation.task();
        const std::int64_t count = std::min(questions_, split.examples);
        const auto index_at = sample_of(task, split, count);
        std::vector<Gaze> gazes;
        for (std::int64_t rank = 0; rank < count; ++rank) {
            const Example example = task.example(split, index_at(rank));
            const std::string cluster =
                cluster_of(task, split, index_at(rank), example, example.questions.at(0));
            Recording recording = model.record(example, 0);
            std::erase_if(recording.activations,
                          [](const Activation& one) { return one.site.tap != attention_tap; });
            if (recording.activations.empty()) return {};
            if (rank < maps_)
                evaluation.save(fmt::format("{}-{}.safetensors", split.name, rank),
                                file_of(example, recording));
            const std::int64_t tokens = std::ssize(recording.tokens);
            std::size_t next = 0;
            for (const Activation& map : recording.activations) {
                for (std::int64_t head = 0; head < map.shape[0]; ++head, ++next) {
                    if (next == gazes.size()) gazes.push_back({map.site.layer_name(), head});
                    const auto last =
                        std::span(map.values).subspan(((head + 1) * tokens - 1) * tokens, tokens);
                    const auto top = std::ranges::max_element(last);
                    gazes[next].top_weight.add(std::min(*top, 1.0F), cluster);
                    gazes[next].tokens_back.add(static_cast<double>(last.end() - top - 1), cluster);
                    if (rank == 0) add_row(split, gazes[next], recording.tokens, last);
                }
            }
        }
        return gazes;
    }

    void add_row(const Split& split, const Gaze& gaze, const std::vector<std::string>& tokens,
                 std::span<const float> weights) {
        for (std::size_t at = tokens.size() - std::min(tokens.size(), most_columns);
             at < tokens.size(); ++at) {
            plot_.data.push_back({split.name,
                                  fmt::format("layer {}, head {}", gaze.layer, gaze.head),
                                  tokens[at],
                                  {"", "", "", {weights[at]}}});
        }
    }

    static std::string file_of(const Example& example, const Recording& recording) {
        Safetensors file;
        file.metadata = {{"context", example.context},
                         {"prompt", example.questions[0].prompt},
                         {"tokens", nlohmann::json(recording.tokens).dump()}};
        for (const Activation& map : recording.activations) {
            file.tensors["layer" + map.site.layer_name()] = {
                "F32",
                map.shape,
                {reinterpret_cast<const char*>(map.values.data()),
                 map.values.size() * sizeof(float)}};
        }
        std::string bytes;
        write_safetensors(file, [&](std::string_view piece) { bytes += piece; });
        return bytes;
    }

    static constexpr std::size_t most_columns = 128;
    std::int64_t questions_, maps_;
    double sharpest_ = 0;
    Sentence sentence_;
    Plot plot_{"attention",
               "Attention from the last token",
               "On the first question of each split, and at most its last 128 tokens.",
               Form::grid,
               "token",
               "weight",
               Unit::share};
};

}  // namespace

TOMNN_EVALUATOR(Attention, "attention",
                "Attention maps, and where each head looks from the last token")
