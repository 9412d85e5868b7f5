#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

#include "check/contract.hpp"
#include "data/dataset.hpp"
#include "data/vocabulary.hpp"
#include "system/json.hpp"

namespace tomnn::host {
namespace {

constexpr std::int64_t sample_size = 200;
constexpr std::uint64_t seed = 7;

using Place = std::pair<const Split*, std::int64_t>;

std::vector<Place> places_in(const Dataset& data) {
    std::vector<Place> places;
    for (const Split& split : data.splits()) {
        const std::int64_t count = std::min(sample_size, split.examples);
        for (std::int64_t rank = 0; rank < count; ++rank) {
            places.emplace_back(&split, spread(rank, count, split.examples));
        }
        places.emplace_back(&split, split.examples - 1);
    }
    return places;
}

std::string name_of(const Place& place) {
    return fmt::format("example {} of {}", place.second, place.first->name);
}

std::string spelled(const Example& example, bool annotated = true) {
    Json all = Json::array({example.context});
    for (const Question& question : example.questions) {
        all.push_back({question.prompt, question.answer, question.choices,
                       question.scratchpad.value_or(""), question.open_ended,
                       question.after.value_or(0)});
        if (!annotated) continue;
        all.push_back({json_of(question.tags), question.baselines});
        for (const Rule& rule : question.rules) all.push_back({rule.name, rule.answers, rule.kind});
    }
    return dump(all);
}

void check_deterministic(const Component& plugin, int threads) {
    const Dataset data(plugin, seed);
    const std::vector<Place> places = places_in(data);
    std::vector<std::string> expected;
    expected.reserve(places.size());
    for (const auto& [split, index] : places) {
        expected.push_back(spelled(data.example(*split, index)));
    }
    const Dataset again(plugin, seed);
    const auto compare_backwards = [&] {
        for (std::size_t at = places.size(); at-- > 0;) {
            require(spelled(again.example(*places[at].first, places[at].second)) == expected[at],
                    fmt::format("it is not deterministic: {} came out differently {}. Draw from "
                                "Random(seed).stream(split.name).stream(index), and keep no state",
                                name_of(places[at]),
                                threads > 1 ? "on another thread" : "the second time"));
        }
    };
    std::vector<std::future<void>> workers;
    workers.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
        workers.push_back(std::async(std::launch::async, compare_backwards));
    }
    for (auto& worker : workers) worker.get();
    require(data.lexicon().words == again.lexicon().words,
            "it is not deterministic: its lexicon came out differently the second time");
}

/// A clause that holds of every sampled example.
template <class Check>
std::function<void()> of_each_example(const Component& plugin, Check check) {
    return [&plugin, check] {
        const Dataset data(plugin, seed);
        const Lexicon lexicon = data.lexicon();
        const std::array vocabularies{Vocabulary(lexicon, true), Vocabulary(lexicon, false)};
        for (const Place& place : places_in(data)) {
            check(data, vocabularies, place, data.example(*place.first, place.second));
        }
    };
}

void answers_among_choices(const Dataset& /*data*/, std::span<const Vocabulary> /*vocabularies*/,
                           const Place& place, const Example& example) {
    for (const Question& question : example.questions) {
        const std::set distinct(question.choices.begin(), question.choices.end());
        require(distinct.empty() || distinct.contains(question.answer),
                fmt::format("the answer '{}' in {} is not among its choices", question.answer,
                            name_of(place)));
        require(distinct.size() == question.choices.size(),
                fmt::format("{} lists a choice twice", name_of(place)));
    }
}

void lexicon_covers(const Dataset& data, std::span<const Vocabulary> vocabularies,
                    const Place& place, const Example& example) {
    for (const Vocabulary& vocabulary : vocabularies) {
        std::vector<std::int64_t> ids;
        std::vector<std::string_view> unknown;
        vocabulary.encode(example.context, ids, &unknown);
        for (const Question& question : example.questions) {
            vocabulary.encode(question.prompt, ids, &unknown);
            if (question.scratchpad) vocabulary.encode(*question.scratchpad, ids, &unknown);
            if (data.reads_files() && place.first->role != Role::train) continue;
            vocabulary.encode(question.answer, ids, &unknown);
            for (const std::string& choice : question.choices)
                vocabulary.encode(choice, ids, &unknown);
        }
        if (!unknown.empty()) {
            require(false, fmt::format("'{}' in {} is not a word of its lexicon", unknown[0],
                                       name_of(place)));
        }
    }
}

void bare_agrees(const Dataset& data, std::span<const Vocabulary> /*vocabularies*/,
                 const Place& place, const Example& example) {
    require(
        spelled(data.bare_example(*place.first, place.second), false) == spelled(example, false),
        fmt::format("bare_example() and example() disagree on {}", name_of(place)));
}

}  // namespace

std::vector<Clause> task_contract(const Component& plugin) {
    return {{"answers are among the choices", of_each_example(plugin, answers_among_choices)},
            {"the lexicon covers the text", of_each_example(plugin, lexicon_covers)},
            {"examples are deterministic", [&] { check_deterministic(plugin, 1); }},
            {"examples can be made on several threads", [&] { check_deterministic(plugin, 4); }},
            {"training sees the same examples", of_each_example(plugin, bare_agrees)}};
}

}  // namespace tomnn::host
