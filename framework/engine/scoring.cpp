#include "engine/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/blame.hpp"
#include "host/plan.hpp"
#include "host/process.hpp"

namespace tomnn::engine {
namespace {

using host::Json;

void append_text(std::string& line, std::string_view key, const std::string& text) {
    line += key;
    if (std::ranges::all_of(text,
                            [](char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; })) {
        line.append("\"").append(text).append("\"");
    } else {
        line += host::dump(text);
    }
}

/// A line of predictions/<split>.jsonl. Written by hand, as there can be millions.
void append_prediction(std::string& line, std::int64_t index, std::uint64_t id,
                       const Observation& seen) {
    const auto out = std::back_inserter(line);
    fmt::format_to(out, R"({{"index":{},"id":"q{:016x}")", index, id);
    append_text(line, R"(,"prompt":)", seen.question.prompt);
    append_text(line, R"(,"answer":)", seen.question.answer);
    append_text(line, R"(,"prediction":)", seen.prediction.choice);
    append_text(line, R"(,"best_token":)", seen.prediction.token);
    line += seen.correct() ? R"(,"correct":true)" : R"(,"correct":false)";
    append_text(line, R"(,"cluster":)", seen.cluster);
    std::string_view separator = R"(,"choices":[)";
    for (const std::string& choice : seen.question.choices) {
        append_text(line, std::exchange(separator, ","), choice);
    }
    separator = R"(],"probabilities":[)";
    for (const double probability : seen.prediction.probabilities) {
        line += std::exchange(separator, ",");
        line +=
            std::isfinite(probability) ? fmt::to_string(static_cast<float>(probability)) : "null";
    }
    line += R"(],"tags":{)";
    separator = "";
    for (const auto& [name, value] : seen.question.tags) {
        append_text(line, std::exchange(separator, ","), name);
        if (const auto* text = std::get_if<std::string>(&value)) {
            append_text(line, ":", *text);
        } else {
            line.append(":").append(to_string(value));
        }
    }
    line += "}}\n";
}

Json exhibits_json(const std::vector<Exhibit>& exhibits) {
    Json list = Json::array();
    for (const Exhibit& exhibit : exhibits) {
        Json panels = Json::array();
        for (const Panel& panel : exhibit.panels) {
            panels.push_back({{"title", panel.title},
                              {"held_out", panel.held_out},
                              {"nodes", panel.nodes},
                              {"edges", panel.edges},
                              {"text", panel.text}});
        }
        list.push_back(
            {{"title", exhibit.title}, {"caption", exhibit.caption}, {"panels", panels}});
    }
    return list;
}

class Scoring : public Evaluation {
  public:
    Scoring(const host::RunSpec& spec, const host::Data& data, Predictor& predictor,
            const host::RunFolder& folder, const Listener& listener)
        : spec_(spec),
          data_(data),
          predictor_(predictor),
          folder_(folder),
          listener_(listener),
          splits_(evaluated_splits(spec, data)) {
        for (const host::Component& part : spec.evaluators) {
            const EvaluatorSetup setup{
                part.settings,
                Random(spec.seed_for("evaluators")).stream(part.plugin->name).next()};
            evaluators_.emplace_back(part.plugin,
                                     host::blaming(part.plugin->label, "setting up", [&] {
                                         return part.plugin->factories->evaluator(setup);
                                     }));
        }
        for (const char* list : {"metrics", "splits", "samples", "warnings"}) {
            results_[list] = Json::array();
        }
    }

    const Task& task() const override { return data_.task(); }
    const std::vector<Split>& splits() const override { return splits_; }
    Predictor& predictor() override { return predictor_; }

    void save(const std::string& file_name, std::string_view bytes) override {
        host::write_file(folder_.path / "evaluators" / host::file_name_for(finishing_) /
                             host::file_name_for(file_name),
                         bytes);
    }

    void warn(const std::string& message) override {
        results_["warnings"].push_back(message);
        listener_.warn(message);
    }

    Json run(const host::UnseenWords& none_yet) {
        for (const Split& split : splits_) {
            host::UnseenWords unseen = none_yet;
            answer(split, unseen);
            // The seen splits repeat what the test splits say.
            if (!unseen.counts().empty() && split.role != Role::seen) {
                warn(fmt::format("{}: {}", split.name, unseen.summary()));
            }
            constexpr std::array roles{"train", "validation", "test", "seen"};
            results_["splits"].push_back({{"name", split.name},
                                          {"role", roles.at(static_cast<std::size_t>(split.role))},
                                          {"cluster_tag", split.cluster_tag},
                                          {"unseen_words", nlohmann::json(unseen.counts())}});
        }
        for (const auto& [plugin, evaluator] : evaluators_) {
            host::stop_if_asked();
            finishing_ = plugin->name;
            for (const Metric& metric : host::blaming(plugin->label, "finishing",
                                                      [&] { return evaluator->finish(*this); })) {
                const Estimate& estimate = metric.estimate;
                results_["metrics"].push_back({plugin->name, metric.split, metric.slice,
                                               metric.name, estimate.value, estimate.count,
                                               estimate.low, estimate.high});
            }
        }
        results_["exhibits"] = exhibits_json(data_.exhibits());
        return std::move(results_);
    }

  private:
    void answer(const Split& split, host::UnseenWords& unseen) {
        const std::int64_t count = host::examples_for(split, spec_.evaluation.integer("questions"));
        const std::int64_t at_once =
            host::examples_for(split, spec_.evaluation.integer("batch_size"));
        host::AtomicFile file(folder_.predictions(split.name));
        std::vector<Example> examples;
        std::string lines;
        for (std::int64_t first = 0; first < count; first += at_once) {
            host::stop_if_asked();
            examples.clear();
            lines.clear();
            for (std::int64_t rank = first; rank < std::min(count, first + at_once); ++rank) {
                examples.push_back(data_.example(split, spread(rank, count, split.examples)));
                unseen.add(examples.back());
            }
            const std::vector<Prediction> predictions = predictor_.predict(examples);
            for (std::int64_t place = 0; place < std::ssize(examples); ++place) {
                const auto own =
                    std::span(predictions).subspan(place * split.questions_per_example);
                observe(split, spread(first + place, count, split.examples), examples[place], own,
                        lines);
                if (split.role != Role::seen &&
                    (first + place == 0 || first + place == count * 5 / 9)) {
                    keep_sample(split, examples[place], own[0]);
                }
            }
            file.write(lines);
        }
        file.commit();
    }

    void observe(const Split& split, std::int64_t index, const Example& example,
                 std::span<const Prediction> predictions, std::string& lines) {
        const std::uint64_t context_id = Random::scramble(host::hash_of(example.context));
        for (std::int64_t number = 0; number < split.questions_per_example; ++number) {
            const Question& question = example.questions[number];
            const auto tag =
                std::ranges::find(question.tags, split.cluster_tag, &Tags::value_type::first);
            const std::string cluster =
                tag != question.tags.end() ? to_string(tag->second) : std::to_string(index);
            const Observation seen{split, example, question, predictions[number], cluster};
            append_prediction(lines, index * split.questions_per_example + number,
                              context_id + host::hash_of(question.prompt), seen);
            for (const auto& [plugin, evaluator] : evaluators_) {
                host::blaming(plugin->label, "observing a question",
                              [&] { evaluator->observe(seen); });
            }
        }
    }

    void keep_sample(const Split& split, const Example& example, const Prediction& prediction) {
        results_["samples"].push_back({{"split", split.name},
                                       {"context", example.context},
                                       {"prompt", example.questions[0].prompt},
                                       {"answer", example.questions[0].answer},
                                       {"prediction", prediction.choice}});
    }

    const host::RunSpec& spec_;
    const host::Data& data_;
    Predictor& predictor_;
    const host::RunFolder& folder_;
    const Listener& listener_;
    std::vector<Split> splits_;
    std::vector<std::pair<const host::Plugin*, std::unique_ptr<Evaluator>>> evaluators_;
    std::string finishing_;
    Json results_;
};

}  // namespace

Json score(const host::RunSpec& spec, const host::Data& data, Predictor& predictor,
           const host::UnseenWords& unseen, const host::RunFolder& folder,
           const Listener& listener) {
    return Scoring(spec, data, predictor, folder, listener).run(unseen);
}

}  // namespace tomnn::engine
