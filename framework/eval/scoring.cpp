#include "eval/scoring.hpp"

#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "eval/predictor.hpp"
#include "system/blame.hpp"
#include "tomnn/questions.hpp"

namespace tomnn::host {
namespace {

void append_text(std::string& line, std::string_view key, const std::string& text) {
    line += key;
    if (std::ranges::all_of(text,
                            [](char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; })) {
        line.append("\"").append(text).append("\"");
    } else {
        line += dump(text);
    }
}

/// A line of predictions/<split>.jsonl. Written by hand, as there can be millions.
void append_prediction(std::string& line, std::int64_t index, const Observation& seen,
                       const std::string* scratchpad) {
    const auto out = std::back_inserter(line);
    fmt::format_to(out, R"({{"index":{},"id":"{}")", index,
                   question_id(seen.example, seen.question));
    append_text(line, R"(,"prompt":)", seen.question.prompt);
    append_text(line, R"(,"answer":)", seen.question.answer);
    if (scratchpad != nullptr) append_text(line, R"(,"scratchpad":)", *scratchpad);
    append_text(line, R"(,"prediction":)", seen.prediction.choice);
    append_text(line, R"(,"best_token":)", seen.prediction.token);
    line += seen.correct() ? R"(,"correct":true)" : R"(,"correct":false)";
    append_text(line, R"(,"cluster":)", seen.cluster);
    line += R"(,"choices":[)";
    std::string_view separator;
    for (const std::string& choice : seen.question.choices) {
        append_text(line, std::exchange(separator, ","), choice);
    }
    line += R"(],"probabilities":[)";
    separator = "";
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

/// Without a folder it only measures: nothing is saved, and nothing is said.
class Scoring : public Evaluation {
  public:
    Scoring(const RunSpec& spec, const Data& data, const Scope& scope, Predictor& predictor,
            const StoredVocabulary* words, const RunFolder* folder, const Listener& listener)
        : spec_(spec),
          data_(data),
          scope_(scope),
          predictor_(predictor),
          words_(words),
          contest_(words != nullptr ? Contest(words->vocabulary, words->coverage.unoffered)
                                    : Contest()),
          folder_(folder),
          listener_(listener) {
        for (const Component& part : spec.evaluators) {
            const EvaluatorSetup setup{
                part.settings,
                Random(spec.seed_for("evaluators")).stream(part.plugin->name).next()};
            evaluators_.emplace_back(part.plugin, blaming(part.plugin->label, "setting up", [&] {
                                         return part.plugin->factories->evaluator(setup);
                                     }));
        }
        results_.warnings = scope.warnings;
    }

    const Task& task() const override { return data_.task(); }
    const std::vector<Split>& splits() const override { return scope_.splits; }
    Predictor& predictor() override { return predictor_; }

    void save(const std::string& file_name, std::string_view bytes) override {
        if (folder_ == nullptr) return;
        const fs::path file =
            folder_->path / "evaluators" / file_name_for(finishing_) / file_name_for(file_name);
        write_file(file, bytes);
        results_.record_file(*folder_, file);
    }

    void warn(const std::string& message) override {
        results_.warnings.push_back(message);
        listener_.warn(message);
    }

    Results run() {
        for (const Split& split : scope_.splits) save_answers(split);
        finish();
        results_.exhibits = data_.exhibits();
        results_.captions = data_.captions();
        return std::move(results_);
    }

    std::vector<Finding> measure() {
        const std::int64_t all = spec_.evaluation.questions,
                           few = spec_.evaluation.history_questions;
        const std::int64_t wanted = all == 0 || few == 0 ? std::max(all, few) : std::min(all, few);
        for (const Split& split : scope_.splits) answer(split, wanted, {});
        finish();
        return std::move(results_.metrics);
    }

  private:
    /// One question, as it is answered.
    struct Heard {
        const Observation& seen;
        std::int64_t rank, index, number;  ///< of its example, and its place in that
        const Writing* writing;            ///< null for a model that writes no scratchpad
    };

    /// What the task says about an example, for each of its questions.
    struct Notes {
        std::int64_t rank, index;
        std::vector<Guesses> guesses = {};
        std::vector<RuleAnswers> rivals = {};
        std::vector<std::string> clusters = {};
        std::exception_ptr failure = {};
    };

    /// Makes the examples and fills in their notes, on all threads. Of several failures it throws
    /// the first, as one thread would.
    std::vector<Example> pose(const Split& split, std::int64_t wanted, std::span<Notes> all) const {
        std::vector<Example> examples(all.size());
        at::parallel_for(0, std::ssize(all), 1, [&](std::int64_t begin, std::int64_t end) {
            for (; begin < end; ++begin) {
                Notes& notes = all[begin];
                Example& example = examples[begin];
                try {
                    example =
                        contest_.pose(data_, split, notes.index, data_.example(split, notes.index));
                    example.questions.resize(questions_of_each(split, wanted));
                    contest_.require_answerable(split, example);
                    notes.guesses = data_.guesses(split, notes.index);
                    notes.rivals = data_.rivals(split, notes.index);
                    for (const Question& question : example.questions)
                        notes.clusters.push_back(
                            data_.cluster(split, notes.index, example, question));
                } catch (...) {
                    notes.failure = std::current_exception();
                }
            }
        });
        for (const Notes& notes : all) {
            if (notes.failure) std::rethrow_exception(notes.failure);
        }
        return examples;
    }

    void finish() {
        for (const auto& [plugin, evaluator] : evaluators_) {
            finishing_ = plugin->name;
            const std::vector<Metric> metrics =
                blaming(plugin->label, "finishing", [&] { return evaluator->finish(*this); });
            for (const Metric& metric : metrics) results_.metrics.push_back({plugin->name, metric});
            const auto* able = dynamic_cast<const Explains*>(evaluator.get());
            if (able == nullptr || folder_ == nullptr) continue;
            Explanation& explanation = results_.explanations.emplace_back();
            explanation.evaluator = plugin->name;
            blaming(plugin->label, "explaining",
                    [&] { able->explain(metrics, scope_.splits, explanation); });
        }
    }

    void save_answers(const Split& split) {
        UnseenWords unseen = words_ != nullptr
                                 ? UnseenWords(words_->vocabulary, words_->coverage.untrained)
                                 : UnseenWords();
        ChoiceFaults faults(contest_);
        std::int64_t out_of_room = 0;
        const std::int64_t count = examples_for(split, spec_.evaluation.questions);
        AtomicFile file(folder_->predictions(split.name));
        std::string lines;
        answer(split, spec_.evaluation.questions, [&](const Heard& heard) {
            const Observation& seen = heard.seen;
            const std::string* scratchpad =
                heard.writing != nullptr ? &heard.writing->scratchpad : nullptr;
            out_of_room += heard.writing != nullptr && heard.writing->out_of_room ? 1 : 0;
            append_prediction(lines, heard.index * split.questions_per_example + heard.number, seen,
                              scratchpad);
            if (lines.size() > 1 << 18) file.write(std::exchange(lines, {}));
            if (heard.number > 0) return;
            unseen.add(seen.example);
            faults.add(seen.example);
            if (split.role == Role::seen || (heard.rank != 0 && heard.rank != count * 5 / 9))
                return;
            results_.samples.push_back({split.name, seen.example.context, seen.question.prompt,
                                        seen.question.answer, seen.prediction.choice,
                                        scratchpad != nullptr ? *scratchpad : ""});
        });
        file.write(lines);
        file.commit();
        results_.record_file(*folder_, folder_->predictions(split.name));

        std::vector<std::string> remarks = faults.summaries();
        // The seen splits repeat what the test splits say.
        if (!unseen.counts().empty() && split.role != Role::seen)
            remarks.push_back(unseen.summary());
        if (out_of_room > 0) {
            remarks.push_back(fmt::format(
                "{} of {} scratchpads ran out of room before an answer, and count as wrong",
                out_of_room, faults.questions));
        }
        for (const std::string& remark : remarks) warn(fmt::format("{}: {}", split.name, remark));
        constexpr std::array roles{"train", "validation", "test", "seen"};
        results_.splits.push_back({split.name,
                                   roles.at(static_cast<std::size_t>(split.role)),
                                   split.cluster_tag,
                                   {unseen.counts().begin(), unseen.counts().end()},
                                   faults.outside,
                                   faults.spoiled,
                                   {faults.spoilers.begin(), faults.spoilers.end()},
                                   data_.note(split)});
    }

    Answered predict(std::span<const Example> examples) {
        auto* own = dynamic_cast<NetworkPredictor*>(&predictor_);
        if (own != nullptr && words_->vocabulary.answers() == Answers::scratchpad)
            return own->answer(examples);
        return {predictor_.predict(examples)};
    }

    void answer(const Split& split, std::int64_t wanted,
                const std::function<void(const Heard&)>& hear) {
        const std::int64_t count = examples_for(split, wanted);
        const std::int64_t at_once = examples_for(split, spec_.evaluation.batch_size);
        const auto index_at = sample_of(data_.task(), split, count);
        const auto left_out = scope_.left_out.find(split.name);
        for (std::int64_t first = 0; first < count; first += at_once) {
            std::vector<Notes> all;
            for (std::int64_t rank = first; rank < std::min(count, first + at_once); ++rank) {
                const std::int64_t index = index_at(rank);
                if (left_out == scope_.left_out.end() || !left_out->second.contains(index))
                    all.push_back({rank, index});
            }
            const std::vector<Example> examples = pose(split, wanted, all);
            const auto [predictions, writings] = predict(examples);
            for (std::size_t place = 0, next = 0; place < examples.size(); ++place) {
                const Example& example = examples[place];
                const Notes& notes = all[place];
                for (std::int64_t number = 0; number < std::ssize(example.questions);
                     ++number, ++next) {
                    const Observation seen{split, example, example.questions[number],
                                           predictions[next], notes.clusters[number]};
                    if (hear)
                        hear({seen, notes.rank, notes.index, number,
                              writings.empty() ? nullptr : &writings[next]});
                    for (const auto& [plugin, evaluator] : evaluators_) {
                        blaming(plugin->label, "observing a question", [&] {
                            show(*evaluator, seen, notes.guesses[number], notes.rivals[number]);
                        });
                    }
                }
            }
        }
    }

    const RunSpec& spec_;
    const Data& data_;
    const Scope& scope_;
    Predictor& predictor_;
    const StoredVocabulary* words_;
    Contest contest_;
    const RunFolder* folder_;
    const Listener& listener_;
    std::vector<std::pair<const Plugin*, std::unique_ptr<Evaluator>>> evaluators_;
    std::string finishing_;
    Results results_;
};

}  // namespace

void show(Evaluator& evaluator, const Observation& observation, const Guesses& guesses,
          const RuleAnswers& rivals) {
    evaluator.observe(observation);
    if (auto* able = dynamic_cast<RuleObserver*>(&evaluator)) {
        able->observe_rules(observation, guesses, rivals);
    }
}

Results score(const RunSpec& spec, const Data& data, const Scope& scope, Predictor& predictor,
              const StoredVocabulary* words, const RunFolder& folder, const Listener& listener) {
    return Scoring(spec, data, scope, predictor, words, &folder, listener).run();
}

std::vector<Finding> measure(const RunSpec& spec, const Data& data, const Scope& scope,
                             Predictor& predictor, const StoredVocabulary& words) {
    return Scoring(spec, data, scope, predictor, &words, nullptr, {}).measure();
}

}  // namespace tomnn::host
