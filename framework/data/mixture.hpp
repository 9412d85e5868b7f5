#pragma once

#include <map>
#include <span>

#include "data/dataset.hpp"

namespace tomnn::host {

/// The task that [[tasks]] make together. It has every split of each, as NAME-SPLIT, and so a
/// training and a validation split for each task that has a weight.
class Mixture : public Task {
  public:
    /// `data` has one for each of `tasks`, and must outlive this.
    Mixture(std::span<const Component> tasks, std::span<const Dataset> data);

    /// Where one of its splits comes from.
    struct Source {
        const Dataset* data;
        Split split;
        double weight;
        const Task* operator->() const { return &data->task(); }
    };
    const Source& source_of(const Split& split) const { return sources_.at(split.name); }

    std::vector<Split> splits() const override { return splits_; }
    Example example(const Split& split, std::int64_t index) const override;
    Example bare_example(const Split& split, std::int64_t index) const override;
    std::vector<Example> bare_examples(const Split& split,
                                       std::span<const std::int64_t> indices) const override;
    Lexicon lexicon() const override;
    std::vector<std::string> pair_kinds(const Split& split) const override;
    std::optional<Pair> pair(const Split& split, const std::string& kind,
                             std::int64_t index) const override;
    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override;
    Tags facts() const override { return facts_; }
    std::vector<Exhibit> exhibits() const override;
    bool fair_when_spread() const override;
    std::string story(const Split& split, std::int64_t index) const override;
    bool reads_files() const override;
    std::vector<std::string> side_files() const override;
    std::vector<Rule> rules_among(const Split& split, std::int64_t index,
                                  const std::vector<std::string>& choices) const override;

  private:
    std::span<const Dataset> data_;
    std::vector<Split> splits_;
    std::map<std::string, Source> sources_;
    Tags facts_;
};

}  // namespace tomnn::host
