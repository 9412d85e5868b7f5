#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/run_spec.hpp"
#include "tomnn/task_abilities.hpp"

namespace tomnn::host {

/// A task, with every call into it checked and its failures blamed on its plugin.
class Data {
  public:
    Data(const Component& task, std::uint64_t seed);
    explicit Data(const RunSpec& spec) : Data(spec.task, spec.seed_for("data")) {}

    const Task& task() const { return *task_; }
    const std::string& label() const { return plugin_->label; }
    const std::vector<Split>& splits() const { return splits_; }
    /// The first split of that role, or null.
    const Split* find(Role role) const;
    /// An unknown name is an InputError, which starts with `origin`.
    const Split& named(const std::string& name, const std::string& origin) const;

    Lexicon lexicon() const;
    Tags facts() const;
    std::vector<Exhibit> exhibits() const;
    Example example(const Split& split, std::int64_t index) const;
    /// Perhaps without tags and baselines.
    Example bare_example(const Split& split, std::int64_t index) const;

    /// Visits `count` examples spread evenly over the split, or all if there are no more.
    void each_example(const Split& split, std::int64_t count,
                      const std::function<void(std::int64_t, Example&)>& visit) const;

  private:
    static Example checked(Example example, const Split& split, std::int64_t index);

    const Plugin* plugin_;
    std::unique_ptr<Task> task_;
    const BareExamples* bare_;
    std::vector<Split> splits_;
};

/// The number of whole examples that hold at most `questions`, but at least one. 0 means all.
std::int64_t examples_for(const Split& split, std::int64_t questions);

}  // namespace tomnn::host
