// A task inside others keeps all that it can do.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support.hpp"
#include "tomnn/task_wrapper.hpp"

BOOST_AUTO_TEST_SUITE(wrappers)
using namespace tomnn;

namespace {

/// The spec's task, from a plugin that wraps it twice.
host::RunSpec wrapped(host::RunSpec spec) {
    static const host::Plugin* inner = nullptr;
    static const tomnn::detail::Factories factories{
        .task = [](const TaskSetup& setup) -> std::unique_ptr<Task> {
            return std::make_unique<TaskWrapper>(
                std::make_unique<TaskWrapper>(inner->factories->task(setup)));
        }};
    static const host::Plugin plugin{"wrapper", "task", "", "", "the wrapper", &factories, {}};
    inner = std::exchange(spec.task.plugin, &plugin);
    return spec;
}

using Transcript = std::map<std::string, std::string>;

void note(Transcript& all, const std::string& call, const Example& example) {
    all[call] += example.context;
    for (const Question& question : example.questions) {
        all[call] += fmt::format("{} {} {} {}", question.prompt, question.answer, question.choices,
                                 question.baselines);
        all["scratchpad"] += question.scratchpad.value_or("");
        all["open_ended"] += question.open_ended ? "yes" : "";
        for (const Rule& rule : question.rules)
            all["rules"] += fmt::format("{} {}", rule.name, rule.answers);
    }
}

/// What each ability gives. One that gives nothing has no entry.
Transcript transcript_of(const host::Dataset& data) {
    const Task& task = data.task();
    Transcript all{{"lexicon", fmt::format("{}", task.lexicon().words)},
                   {"fair_when_spread", task.fair_when_spread() ? "yes" : ""},
                   {"reads_files", task.reads_files() ? "yes" : ""},
                   {"side_files", fmt::to_string(fmt::join(task.side_files(), ""))}};
    for (const auto& [name, value] : task.facts()) all["facts"] += name + to_string(value);
    for (const auto& [name, caption] : task.captions()) all["captions"] += caption;
    for (const Exhibit& exhibit : task.exhibits()) all["exhibits"] += exhibit.title;
    for (const Split& split : task.splits()) {
        all["note"] += split.note.title;
        if (split.role == Role::test)
            all["trained_part"] += data.trained_part(split, data) ? "known" : "";
        for (std::int64_t index = 0; index < std::min<std::int64_t>(8, split.examples); ++index) {
            note(all, "example", task.example(split, index));
            note(all, "bare_example", task.bare_example(split, index));
            all["story"] += task.story(split, index);
            for (const ProbeLabel& label : task.probe_labels(split, index))
                all["probe_labels"] += label.target;
            for (const Rule& rule : task.rules_among(split, index, {"a", "b"}))
                all["rules_among"] += rule.name;
            for (const std::string& kind : task.pair_kinds(split)) {
                if (const auto pair = task.pair(split, kind, index))
                    note(all, "pair", pair->second);
            }
        }
    }
    std::erase_if(all, [](const auto& item) { return item.second.empty(); });
    return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_wrapped_task_keeps_every_ability) {
    const std::string stories = TEST_CASES "/story_with_two_questions/stories.txt";
    Transcript seen;
    for (const support::Overrides& overrides :
         {support::Overrides{"task.scratchpad=true", "vocabulary.answers=sequence"},
          {"task.plugin=file", "task.test=" + stories}}) {
        const host::RunSpec spec = support::quickstart(overrides);
        Transcript plain = transcript_of(host::Dataset(spec));
        BOOST_TEST((transcript_of(host::Dataset(wrapped(spec))) == plain));
        seen.merge(plain);
    }
    for (const char* ability :
         {"lexicon", "fair_when_spread", "reads_files", "side_files", "facts", "captions",
          "exhibits", "note", "trained_part", "example", "bare_example", "story", "probe_labels",
          "rules_among", "pair", "scratchpad", "open_ended", "rules"})
        BOOST_TEST(seen.contains(ability), ability);
}

BOOST_AUTO_TEST_CASE(the_hold_out_check_sees_through_a_wrapper_on_either_side) {
    const host::RunSpec any_role = support::quickstart({"task.any_role=true"});
    const host::Dataset tested(any_role), trained(support::quickstart());
    const Split& split = tested.named("test_k2", "");
    BOOST_TEST(host::Dataset(wrapped(any_role)).trained_part(split, trained).value() ==
               "2 of its 2 structures");
    BOOST_TEST(tested.trained_part(split, host::Dataset(wrapped(support::quickstart()))).value() ==
               "2 of its 2 structures");
    BOOST_TEST(
        !tested.trained_part(split, host::Dataset(support::quickstart({"task.plugin=formal"}))));
}

BOOST_AUTO_TEST_SUITE_END()
