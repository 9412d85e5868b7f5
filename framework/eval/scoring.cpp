#include "eval/scoring.hpp"

#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <atomic>

namespace tomnn::host {
namespace {

/// Of each split, for the report: one from each of the first examples that have any.
constexpr std::int64_t most_mistakes = 10;

Sample sample_of_answer(const Observation& seen) {
    return {seen.split.name,        std::string(context_for(seen.question, seen.example.context)),
            seen.question.prompt,   seen.question.answer,
            seen.prediction.choice, seen.prediction.scratchpad.value_or("")};
}

/// Without a folder it only measures: nothing is saved, and nothing is said.
class Scorer : public Evaluation {
  public:
    Scorer(EvalSet eval_set, Predictor& predictor, const RunFolder* folder, Listener listener)
        : eval_set_(std::move(eval_set)),
          spec_(eval_set_.filter.spec),
          data_(eval_set_.filter.data),
          choice_filter_(eval_set_.filter.choice_filter),
          vocab_(eval_set_.filter.vocab),
          predictor_(predictor),
          folder_(folder),
          listener_(std::move(listener)) {
        for (const Component& part : spec_.evaluators) {
            const EvaluatorSetup setup{
                part.settings,
                Random(spec_.seed_for("evaluators")).stream(part.plugin->name).next()};
            evaluators_.emplace_back(
                part.plugin, call_plugin(part.plugin->label, "setting up",
                                         [&] { return part.plugin->factories->evaluator(setup); }));
        }
    }

    const Task& task() const override { return data_.task(); }
    const std::vector<Split>& splits() const override { return splits_; }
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

    Example scored_example(const Split& split, std::int64_t index) const override {
        Example example = choice_filter_.filter(data_.example(split, index));
        const std::vector<Omission> omissions = eval_set_.filter.omissions(split, example);
        for (std::size_t at = omissions.size(); at-- > 0;) {
            if (omissions[at] != Omission::none)
                example.questions.erase(example.questions.begin() + static_cast<std::int64_t>(at));
        }
        return example;
    }

    bool was_trained_on(const Example& example) const override {
        const LeakageFilter* leakage = eval_set_.filter.leakage;
        return leakage != nullptr &&
               std::ranges::any_of(leakage->keys_of(example).questions,
                                   [&](std::uint64_t key) { return leakage->was_trained_on(key); });
    }

    Results run() {
        const UnseenWords none_yet =
            vocab_ != nullptr && !spec_.model.plugin->has_tokenizer
                ? UnseenWords(vocab_->vocabulary, vocab_->coverage.untrained, data_.test_words())
                : UnseenWords();
        for (const EvalSplit& split : eval_set_.splits) save_answers(split, none_yet);
        finish();
        results_.dropped = eval_set_.dropped;
        results_.exhibits = data_.exhibits();
        results_.captions = data_.captions();
        return std::move(results_);
    }

    std::vector<MetricRow> measure() {
        for (const EvalSplit& split : eval_set_.splits) {
            answer(split, {});
            splits_.push_back(split.split);
        }
        finish();
        return std::move(results_.metrics);
    }

  private:
    /// One question, as it is answered.
    struct Answered {
        Observation seen;
        std::int64_t rank;    ///< of its example in the sample
        std::int64_t number;  ///< in its split
    };

    struct Note {
        std::int64_t number;
        std::string cluster;
    };

    /// An example of the sample, with a note for each question that is scored.
    struct Notes {
        std::int64_t rank, index;
        std::vector<Note> questions = {};
        std::exception_ptr failure = {};
    };

    /// The rules must pick from the same choices as the model.
    void narrow_rules(const Split& split, std::int64_t index, Question& question) const {
        for (Rule& rule : data_.rules_among(split, index, question.choices)) {
            std::erase_if(question.baselines,
                          [&](const auto& old) { return old.first == rule.name; });
            std::erase_if(question.rules, [&](const Rule& old) {
                return old.kind == rule.kind && old.name == rule.name;
            });
            question.rules.push_back(std::move(rule));
        }
    }

    Example filter(const EvalSplit& sampled, Notes& notes) const {
        const Split& split = sampled.split;
        Example whole = data_.example(split, notes.index);
        const std::size_t offered = whole.questions[0].choices.size();
        whole = choice_filter_.filter(cut_to(eval_set_.questions, split, std::move(whole)));
        choice_filter_.require_answerable(split, whole);
        const bool narrowed = whole.questions[0].choices.size() < offered;
        const std::int64_t first = notes.index * split.stride();
        for (std::int64_t number = first; const Question& question : whole.questions) {
            if (!sampled.left_out.contains(number))
                notes.questions.push_back(
                    {number, data_.cluster(split, notes.index, whole, question)});
            ++number;
        }
        std::vector<Question> kept;
        kept.reserve(notes.questions.size());
        for (const Note& note : notes.questions) {
            Question& question = kept.emplace_back(std::move(whole.questions[note.number - first]));
            if (narrowed) narrow_rules(split, notes.index, question);
            sampled.rules.add_to(question);
        }
        return {std::move(whole.context), std::move(kept)};
    }

    /// Makes the examples and fills in their notes, on all threads. Of several failures it throws
    /// the first, as one thread would.
    std::vector<Example> filter(const EvalSplit& sampled, std::span<Notes> all) const {
        std::vector<Example> examples(all.size());
        at::parallel_for(0, std::ssize(all), 1, [&](std::int64_t begin, std::int64_t end) {
            for (; begin < end; ++begin) {
                try {
                    examples[begin] = filter(sampled, all[begin]);
                } catch (...) {
                    all[begin].failure = std::current_exception();
                }
            }
        });
        for (const Notes& notes : all) {
            if (notes.failure) std::rethrow_exception(notes.failure);
        }
        return examples;
    }

    void finish() {
        if (splits_.empty()) return;
        for (const auto& [plugin, evaluator] : evaluators_) {
            finishing_ = plugin->name;
            const std::vector<Metric> metrics =
                call_plugin(plugin->label, "finishing", [&] { return evaluator->finish(*this); });
            for (const Metric& metric : metrics) results_.metrics.push_back({plugin->name, metric});
            if (folder_ == nullptr) continue;
            Explanation& explanation = results_.explanations.emplace_back();
            explanation.evaluator = plugin->name;
            call_plugin(plugin->label, "explaining",
                        [&] { evaluator->explain(metrics, splits_, explanation); });
        }
    }

    void save_answers(const EvalSplit& sampled, UnseenWords unseen) {
        const Split& split = sampled.split;
        std::int64_t scored = 0, out_of_room = 0, unparsed = 0, last_rank = -1, mistakes = 0,
                     last_mistaken = -1;
        const std::int64_t count = examples_for(split, eval_set_.questions);
        AtomicFile file(folder_->predictions(split.name));
        std::string lines;
        // Any other task can tell its stories again, but reading results must run no Python code.
        const bool with_contexts = std::ranges::any_of(
            spec_.task.leaves(),
            [](const Component& task) { return !task.plugin->recipe.is_null(); });
        answer(sampled, [&](const Answered& answered) {
            const Observation& seen = answered.seen;
            ++scored;
            out_of_room += seen.prediction.out_of_room ? 1 : 0;
            unparsed += seen.prediction.unparsed.value_or(false) ? 1 : 0;
            append_prediction(lines, answered.number, seen, with_contexts);
            if (lines.size() > 1 << 18) file.write(std::exchange(lines, {}));
            if (!seen.correct() && mistakes < most_mistakes &&
                std::exchange(last_mistaken, answered.rank) != answered.rank) {
                ++mistakes;
                results_.mistakes.push_back(sample_of_answer(seen));
            }
            if (std::exchange(last_rank, answered.rank) == answered.rank) return;
            unseen.add(seen.example);
            if (split.role == Role::seen || (scored > 1 && answered.rank != count * 5 / 9)) return;
            results_.samples.push_back(sample_of_answer(seen));
        });
        const std::int64_t unspelt = sampled.questions - std::ssize(sampled.left_out) - scored;
        const std::string on_spelling = fmt::format(
            "{} of {} questions have a choice that the model cannot spell, and are left out",
            unspelt, sampled.questions);
        if (scored == 0) {
            return warn(
                eval_set_.dropped.emplace_back(split.name + " is left out: " + on_spelling));
        }
        file.write(lines);
        file.commit();
        results_.record_file(*folder_, folder_->predictions(split.name));
        splits_.push_back(split);

        if (unspelt > 0) warn(fmt::format("{}: {}", split.name, on_spelling));
        // The seen splits repeat what the test splits say.
        if (!unseen.summary().empty() && split.role != Role::seen)
            warn(fmt::format("{}: {}", split.name, unseen.summary()));
        if (out_of_room > 0) {
            warn(fmt::format(
                "{}: {} of {} scratchpads ran out of room before an answer, and count as wrong",
                split.name, out_of_room, scored));
        }
        if (unparsed > 0) {
            warn(
                fmt::format("{}: {} of {} replies give no answer, and count as wrong; they are in "
                            "answers.jsonl",
                            split.name, unparsed, scored));
        }
        constexpr std::array roles{"train", "validation", "test", "seen"};
        results_.splits.push_back(
            {.name = split.name,
             .role = roles.at(static_cast<std::size_t>(split.role)),
             .cluster_tag = split.cluster_tag,
             .unseen_words = {unseen.counts().begin(), unseen.counts().end()},
             .answers_outside_choices = sampled.unscorable.outside,
             .questions_with_unknown_choices = sampled.unscorable.with_unscorable_choice + unspelt,
             .unknown_choices = {sampled.unscorable.unscorable_choices.begin(),
                                 sampled.unscorable.unscorable_choices.end()},
             .note = split.note,
             .trained_questions = sampled.trained + sampled.steering,
             .validated_questions = sampled.validated});
    }

    void answer(const EvalSplit& sampled, const std::function<void(const Answered&)>& on_answer) {
        const Split& split = sampled.split;
        const std::int64_t count = examples_for(split, eval_set_.questions);
        const std::int64_t at_once = examples_for(split, spec_.evaluation.batch_size);
        const auto index_at = sample_of(data_.task(), split, count);
        for (std::int64_t first = 0; first < count; first += at_once) {
            std::vector<Notes> all;
            for (std::int64_t rank = first; rank < std::min(count, first + at_once); ++rank)
                all.push_back({rank, index_at(rank)});
            std::vector<Example> examples = filter(sampled, all);
            std::erase_if(examples, [](const Example& one) { return one.questions.empty(); });
            std::erase_if(all, [](const Notes& one) { return one.questions.empty(); });
            const std::vector<Prediction> predictions = predictor_.predict(examples);
            std::vector<Answered> answers;
            for (std::size_t place = 0, next = 0; place < examples.size(); ++place) {
                const Example& example = examples[place];
                for (std::size_t at = 0; at < example.questions.size(); ++at, ++next) {
                    if (!predictions[next].scorable) continue;
                    const Note& note = all[place].questions[at];
                    answers.push_back(
                        {{split, example, example.questions[at], predictions[next], note.cluster},
                         all[place].rank,
                         note.number});
                }
            }
            show(answers, on_answer);
        }
    }

    /// Each reader gets all the answers, in order. tomnn's own readers share nothing, and work side
    /// by side.
    void show(const std::vector<Answered>& answers,
              const std::function<void(const Answered&)>& on_answer) {
        std::vector<std::function<void()>> readers;
        for (const auto& [plugin, evaluator] : evaluators_) {
            const auto observe = [&] {
                call_plugin(plugin->label, "observing a question", [&] {
                    for (const Answered& answered : answers) evaluator->observe(answered.seen);
                });
            };
            if (plugin->build.empty()) {
                readers.emplace_back(observe);
            } else {
                observe();
            }
        }
        if (on_answer) readers.emplace_back([&] { std::ranges::for_each(answers, on_answer); });
        std::atomic<std::size_t> taken = 0;
        at::parallel_for(0, std::ssize(readers), 1,
                         [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
                             for (std::size_t next = 0; (next = taken++) < readers.size();)
                                 readers[next]();
                         });
    }

    EvalSet eval_set_;
    const RunSpec& spec_;
    const Dataset& data_;
    const ChoiceFilter& choice_filter_;
    const StoredVocabulary* vocab_;
    Predictor& predictor_;
    const RunFolder* folder_;
    Listener listener_;
    std::vector<Split> splits_;  // that have a score
    std::vector<std::pair<const Plugin*, std::unique_ptr<Evaluator>>> evaluators_;
    std::string finishing_;
    Results results_;
};

}  // namespace

Results score(const EvalSet& eval_set, Predictor& predictor, const RunFolder& folder,
              const Listener& listener) {
    return Scorer(eval_set, predictor, &folder, listener).run();
}

std::vector<MetricRow> measure(const QuestionFilter& filter, Predictor& predictor) {
    const std::int64_t all = filter.spec.evaluation.questions,
                       few = filter.spec.evaluation.history_questions;
    const std::int64_t wanted = all == 0 || few == 0 ? std::max(all, few) : std::min(all, few);
    return Scorer(make_eval_set(filter, wanted), predictor, nullptr, {}).measure();
}

}  // namespace tomnn::host
