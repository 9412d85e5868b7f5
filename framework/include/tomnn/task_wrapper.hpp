#pragma once

#include <memory>

#include "tomnn/task.hpp"

namespace tomnn {

/// Passes every call on to another task. Derive from it to change a part of that task and keep the
/// rest. To change the examples, override change(), so that training, tests and pairs all agree.
class TaskWrapper : public Task {
  public:
    explicit TaskWrapper(std::unique_ptr<Task> inner) : inner_(std::move(inner)) {}

    virtual Example change(Example example, const Split& /*split*/, std::int64_t /*index*/) const {
        return example;
    }

    std::vector<Split> splits() const override { return inner_->splits(); }
    Example example(const Split& split, std::int64_t index) const final {
        return change(inner_->example(split, index), split, index);
    }
    Lexicon lexicon() const override { return inner_->lexicon(); }
    Example bare_example(const Split& split, std::int64_t index) const final {
        return change(inner_->bare_example(split, index), split, index);
    }
    std::vector<Example> bare_examples(const Split& split,
                                       std::span<const std::int64_t> indices) const final {
        std::vector<Example> examples = inner_->bare_examples(split, indices);
        for (std::size_t at = 0; at < indices.size(); ++at)
            examples[at] = change(std::move(examples.at(at)), split, indices[at]);
        return examples;
    }
    std::vector<std::string> pair_kinds(const Split& split) const override {
        return inner_->pair_kinds(split);
    }
    std::optional<Pair> pair(const Split& split, const std::string& kind,
                             std::int64_t index) const override {
        const std::optional<Pair> made = inner_->pair(split, kind, index);
        if (!made) return std::nullopt;
        return Pair{change(made->first, split, index), change(made->second, split, index)};
    }
    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override {
        return inner_->probe_labels(split, index);
    }
    Tags facts() const override { return inner_->facts(); }
    std::vector<Exhibit> exhibits() const override { return inner_->exhibits(); }
    std::map<std::string, std::string> captions() const override { return inner_->captions(); }
    bool fair_when_spread() const override { return inner_->fair_when_spread(); }
    std::string story(const Split& split, std::int64_t index) const override {
        return inner_->story(split, index);
    }
    std::optional<std::string> trained_part(const Split& split,
                                            const Task& trained) const override {
        return inner_->trained_part(split, trained);
    }
    const Task& innermost() const override { return inner_->innermost(); }
    bool reads_files() const override { return inner_->reads_files(); }
    std::vector<std::string> side_files() const override { return inner_->side_files(); }
    std::vector<Rule> rules_among(const Split& split, std::int64_t index,
                                  const std::vector<std::string>& choices) const override {
        return inner_->rules_among(split, index, choices);
    }

  private:
    std::unique_ptr<Task> inner_;
};

}  // namespace tomnn
