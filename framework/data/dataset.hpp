#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "manifest/run_spec.hpp"
#include "system/plugin_call.hpp"
#include "tomnn/questions.hpp"

namespace tomnn::host {

class Mixture;

/// A task, with every call into it checked and its plugin named in any failure.
class Dataset {
    template <class Method, class... Arguments>
    auto ask(const char* doing, Method method, const Arguments&... arguments) const {
        return call_plugin(label(), doing,
                           [&] { return std::invoke(method, task(), arguments...); });
    }

  public:
    Dataset(const Component& task, std::uint64_t seed,
            std::int64_t data_version = newest_data_version, bool sequences = false);
    explicit Dataset(const RunSpec& spec)
        : Dataset(spec.task, spec.seed_for("data"), spec.behaviour.data_version,
                  spec.vocabulary.sequences()) {}

    const Task& task() const { return *task_; }
    const std::string& label() const { return plugin_->label; }
    const std::vector<Split>& splits() const { return splits_; }
    /// The first split of that role, or null.
    const Split* find(Role role) const;
    /// All of that role. Only a mixture has several training or validation splits.
    std::vector<const Split*> all(Role role) const;
    /// The split of that role in the task that `other` is of, or null.
    const Split* find_beside(const Split& other, Role role) const;
    /// The weight of the split's task in a mixture; otherwise 1.
    double weight_of(const Split& split) const;
    /// An unknown name is an InputError, which starts with `origin`.
    const Split& named(const std::string& name, const std::string& origin) const;

    /// With the words of a sample, if the task asks for those.
    Lexicon lexicon() const;
    auto test_words() const { return ask("listing its words", &Task::lexicon).test_words; }
    Tags facts() const { return ask("listing its facts", &Task::facts); }
    std::vector<Exhibit> exhibits() const { return ask("drawing its exhibits", &Task::exhibits); }
    auto captions() const { return ask("writing captions", &Task::captions); }
    Example example(const Split& split, std::int64_t index) const;
    /// Perhaps without tags, baselines and rules.
    Example bare_example(const Split& split, std::int64_t index) const;
    std::vector<Example> bare_examples_at(const Split& split,
                                          std::span<const std::int64_t> indices) const;
    std::string cluster(const Split& split, std::int64_t index, const Example& example,
                        const Question& question) const;
    bool has_scratchpads() const;
    /// Whether any split does, and whether this one does.
    bool reads_files() const { return task_->reads_files(); }
    bool reads_files(const Split& split) const;
    std::vector<Rule> rules_among(const Split& split, std::int64_t index,
                                  const std::vector<std::string>& choices) const {
        return ask("applying its shortcuts", &Task::rules_among, split, index, choices);
    }
    /// See Task::trained_part. None, too, if `trained` is a task of another class.
    std::optional<std::string> trained_part(const Split& split, const Dataset& trained) const;
    std::vector<std::string> side_checksums() const;

    /// The indices of sample_of(), or all if there are no more than `count`.
    auto sample(const Split& split, std::int64_t count) const {
        count = std::min(count, split.examples);
        return std::views::iota(std::int64_t{0}, count) |
               std::views::transform(sample_of(task(), split, count));
    }
    auto bare_examples(const Split& split, std::int64_t count) const {
        return sample(split, count) |
               std::views::transform(std::bind_front(&Dataset::bare_example, this, split));
    }

  private:
    /// Null for a single task.
    const Mixture* mixture() const;

    const Plugin* plugin_;
    bool sequences_;
    std::unique_ptr<Settings> settings_;  // a task may keep a reference to them
    std::vector<Dataset> tasks_;          // of a mixture
    std::unique_ptr<Task> task_;
    std::vector<Split> splits_;
};

/// The number of whole examples that hold at most `questions`, but at least one. 0 means all.
std::int64_t examples_for(const Split& split, std::int64_t questions);
/// One of those examples, with all its questions unless `questions` is fewer.
Example cut_to(std::int64_t questions, const Split& split, Example example);

/// A training split, and how many of each step's questions come from it.
struct Stream {
    const Split* split;
    std::int64_t per_step;
};
/// train.batch_size, shared out by weight. A task that would get no question is an InputError.
std::vector<Stream> training_streams(const Dataset& data, const TrainOptions& train);

/// Training that goes on from `earlier_steps` does not repeat their order.
Random training_order(const RunSpec& spec, std::int64_t earlier_steps);
/// The example that stands at `slot` in the endless stream of shuffled epochs.
std::int64_t training_index(const Split& split, const Random& order, std::int64_t slot);

}  // namespace tomnn::host
