#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "manifest/run_spec.hpp"
#include "tomnn/task.hpp"

namespace tomnn::host {

/// A task, with every call into it checked and its plugin named in any failure.
class Dataset {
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
    /// An unknown name is an InputError, which starts with `origin`.
    const Split& named(const std::string& name, const std::string& origin) const;

    /// With the words of a sample, if the task asks for those.
    Lexicon lexicon() const;
    std::vector<std::string> test_words() const;
    Tags facts() const;
    std::vector<Exhibit> exhibits() const;
    std::map<std::string, std::string> captions() const;
    Example example(const Split& split, std::int64_t index) const;
    /// Perhaps without tags, baselines and rules.
    Example bare_example(const Split& split, std::int64_t index) const;
    std::string cluster(const Split& split, std::int64_t index, const Example& example,
                        const Question& question) const;
    bool has_scratchpads() const;
    bool reads_files() const { return task_->reads_files(); }
    std::vector<Rule> rules_among(const Split& split, std::int64_t index,
                                  const std::vector<std::string>& choices) const;
    /// See Task::trained_part. None, too, if `trained` is a task of another class.
    std::optional<std::string> trained_part(const Split& split, const Dataset& trained) const;
    std::vector<std::string> side_checksums() const;

    using Visit = std::function<void(std::int64_t, Example&)>;
    /// Visits the examples of sample_of(), or all if there are no more than `count`.
    void each_example(const Split& split, std::int64_t count, const Visit& visit) const;
    /// The same, for those who read no tags and no baselines.
    void each_bare_example(const Split& split, std::int64_t count, const Visit& visit) const;

  private:
    using Make = Example (Dataset::*)(const Split&, std::int64_t) const;
    void each_of_sample(Make make, const Split& split, std::int64_t count,
                        const Visit& visit) const;
    static Example checked(Example example, const Split& split, std::int64_t index);

    const Plugin* plugin_;
    bool sequences_;
    std::unique_ptr<Settings> settings_;  // a task may keep a reference to them
    std::unique_ptr<Task> task_;
    std::vector<Split> splits_;
};

/// The number of whole examples that hold at most `questions`, but at least one. 0 means all.
std::int64_t examples_for(const Split& split, std::int64_t questions);
/// How many questions of each of those examples to take: all, unless `questions` is fewer.
std::int64_t questions_of_each(const Split& split, std::int64_t questions);

/// Training that goes on from `earlier_steps` does not repeat their order.
Random training_order(const RunSpec& spec, std::int64_t earlier_steps);
/// The example that stands at `slot` in the endless stream of shuffled epochs.
std::int64_t training_index(const Split& split, const Random& order, std::int64_t slot);

}  // namespace tomnn::host
