#include "data/mixture.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomnn::host {

Mixture::Mixture(std::span<const Component> tasks, std::span<const Dataset> data) : data_(data) {
    for (std::size_t number = 0; number < tasks.size(); ++number) {
        const Component& task = tasks[number];
        if (task.weight > 0 && data[number].find(Role::train) == nullptr) {
            task.settings.reject("plugin",
                                 "has no training split as it is set up; give it one, or weight = "
                                 "0 to only test on it");
        }
        if (data[number].has_scratchpads() != data[0].has_scratchpads()) {
            task.settings.reject(
                "plugin",
                "and the first task differ in having scratchpads; turn them on or off in both");
        }
        for (const Split& own : data[number].splits()) {
            if (task.weight == 0 && own.role <= Role::validation) continue;
            Split& split = splits_.emplace_back(own);
            split.name = task.name() + "-" + own.name;
            for (std::string* text : {&split.note.title, &split.note.family}) {
                if (!text->empty()) *text = fmt::format("{}: {}", task.name(), *text);
            }
            sources_.emplace(split.name, Source{&data[number], own, task.weight});
        }
        for (const auto& [name, value] : data[number].facts())
            facts_.emplace_back(task.name() + "-" + name, value);
    }
}

Example Mixture::example(const Split& split, std::int64_t index) const {
    const Source& source = source_of(split);
    return source.data->example(source.split, index);
}

Example Mixture::bare_example(const Split& split, std::int64_t index) const {
    const Source& source = source_of(split);
    return source.data->bare_example(source.split, index);
}

std::vector<Example> Mixture::bare_examples(const Split& split,
                                            std::span<const std::int64_t> indices) const {
    const Source& source = source_of(split);
    return source.data->bare_examples_at(source.split, indices);
}

std::vector<std::string> Mixture::pair_kinds(const Split& split) const {
    const Source& source = source_of(split);
    return source->pair_kinds(source.split);
}

std::optional<Pair> Mixture::pair(const Split& split, const std::string& kind,
                                  std::int64_t index) const {
    const Source& source = source_of(split);
    return source->pair(source.split, kind, index);
}

std::vector<ProbeLabel> Mixture::probe_labels(const Split& split, std::int64_t index) const {
    const Source& source = source_of(split);
    return source->probe_labels(source.split, index);
}

std::string Mixture::story(const Split& split, std::int64_t index) const {
    const Source& source = source_of(split);
    return source->story(source.split, index);
}

std::vector<Rule> Mixture::rules_among(const Split& split, std::int64_t index,
                                       const std::vector<std::string>& choices) const {
    const Source& source = source_of(split);
    return source->rules_among(source.split, index, choices);
}

Lexicon Mixture::lexicon() const {
    Lexicon all;
    for (const Dataset& task : data_) {
        const Lexicon own = task.lexicon();
        for (const auto list : {&Lexicon::words, &Lexicon::phrases, &Lexicon::test_words})
            std::ranges::copy(own.*list, std::back_inserter(all.*list));
    }
    return all;
}

std::vector<Exhibit> Mixture::exhibits() const {
    std::vector<Exhibit> all;
    for (const Dataset& task : data_) std::ranges::move(task.exhibits(), std::back_inserter(all));
    return all;
}

bool Mixture::fair_when_spread() const {
    return std::ranges::all_of(data_, &Task::fair_when_spread, &Dataset::task);
}

bool Mixture::reads_files() const {
    return std::ranges::any_of(data_, &Task::reads_files, &Dataset::task);
}

std::vector<std::string> Mixture::side_files() const {
    std::vector<std::string> all;
    for (const Dataset& data : data_)
        std::ranges::move(data.task().side_files(), std::back_inserter(all));
    return all;
}

}  // namespace tomnn::host
