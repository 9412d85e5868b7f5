// Questions from the user's files.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "../data_version.hpp"
#include "file_options.hpp"
#include "loading.hpp"
#include "quick_models.hpp"
#include "stories/reading.hpp"
#include "stories/shortcuts.hpp"
#include "story_rules.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/text.hpp"
#include "tomnn/words.hpp"

namespace {

using namespace tomnn;
using data_file::Item;

constexpr std::size_t max_choices = 4096;

/// The questions of one split.
struct Source {
    data_file::Items items;
    /// The choices of questions that came without any, unless the model writes its answers, and the
    /// rules over those.
    std::vector<std::string> answers = {};
    std::optional<data_file::StoryRules> rules = {};
    mutable std::once_flag training_quick_models = {};
    mutable std::vector<std::vector<Rule>> quick_answers = {};  ///< of each item
};

class FileTask : public Task {
  public:
    static Options options() { return data_file::options(); }

    explicit FileTask(const TaskSetup& setup)
        : sequences_(setup.sequences), case_sensitive_(setup.settings.flag("case_sensitive")) {
        const Settings& settings = setup.settings;
        std::vector<data_file::Input> inputs;
        const auto add = [&](const std::string& name, Role role, const std::string& path) {
            if (path.empty()) return;
            splits_.push_back({name, role, 0, 1, settings.text("cluster_tag")});
            inputs.push_back({role == Role::test ? "test" : name, path});
        };
        add("train", Role::train, settings.text("train"));
        add("validation", Role::validation, settings.text("validation"));
        std::vector<std::string> tests = settings.texts("test");
        std::erase(tests, "");
        const auto names = data_file::test_split_names(tests, data_version(setup) > 2);
        for (std::size_t at = 0; at < tests.size(); ++at) add(names[at], Role::test, tests[at]);
        if (splits_.empty()) {
            settings.reject("test", "names no file, nor does task.train; give at least one");
        }
        const bool splits_off = settings.number("validation_share") > 0;
        if (splits_off && !settings.text("validation").empty())
            settings.reject("validation_share",
                            "does not go with task.validation; leave one of them out");
        data_file::Loaded loaded = data_file::load_files(inputs, setup);
        if (splits_off && splits_[0].role == Role::train) {
            splits_.insert(splits_.begin() + 1,
                           {"validation", Role::validation, 0, 1, settings.text("cluster_tag")});
            data_file::Items validation = data_file::take_validation(loaded.items[0], settings);
            loaded.items.insert(loaded.items.begin() + 1, std::move(validation));
        }
        traces_ = std::move(loaded.traces);
        for (std::size_t at = 0; at < splits_.size(); ++at) {
            splits_[at].examples = std::ssize(loaded.items[at]);
            sources_[splits_[at].name].items = std::move(loaded.items[at]);
        }
        check_cluster_tag(settings);
        collect_answers(setup);
        collect_words(setup);
    }

    std::vector<Split> splits() const override { return splits_; }
    Lexicon lexicon() const override { return {words_}; }

    Example bare_example(const Split& split, std::int64_t index) const override {
        Example example = item(split, index).example;
        Question& question = example.questions[0];
        question.open_ended = !sequences_ && question.choices.empty();
        if (question.open_ended) question.choices = sources_.at(split.name).answers;
        return example;
    }

    /// Baselines that a file gives stay as they are, so that an exported split reads back
    /// unchanged. Our shortcuts then go among the rules.
    Example example(const Split& split, std::int64_t index) const override {
        Example example = bare_example(split, index);
        Question& question = example.questions[0];
        const RuleAnswers& given = item(split, index).example.questions[0].baselines;
        std::vector<Rule> rules = story_rules(split, index);
        add_belief_rules(example.context, question, rules);
        for (Rule& rule : rules) {
            if (given.empty() && rule.name != data_file::guessing_rule && !rule.answers.empty()) {
                question.baselines.emplace_back(rule.name, rule.answers[0]);
            } else if (std::ranges::count(given, rule.name, &RuleAnswers::value_type::first) == 0) {
                question.rules.push_back(std::move(rule));
            }
        }
        for (const Rule& rule : quick_answers(split)[index]) {
            if (std::ranges::count(given, rule.name, &RuleAnswers::value_type::first) == 0)
                question.rules.push_back(rule);
        }
        return example;
    }

    std::vector<Rule> rules_among(const Split& split, std::int64_t index,
                                  const std::vector<std::string>& choices) const override {
        const Example& example = item(split, index).example;
        return data_file::StoryRules(choices, case_sensitive_).apply(text_of(example));
    }

    std::string story(const Split& split, std::int64_t index) const override {
        return item(split, index).story;
    }

    bool reads_files() const override { return true; }
    std::vector<std::string> side_files() const override { return traces_; }

  private:
    const Item& item(const Split& split, std::int64_t index) const {
        return sources_.at(split.name).items.at(index);
    }

    static const std::string& text_of(const Example& example) {
        return example.context.empty() ? example.questions[0].prompt : example.context;
    }

    std::vector<Rule> story_rules(const Split& split, std::int64_t index) const {
        const Example& example = item(split, index).example;
        const std::vector<std::string>& choices = example.questions[0].choices;
        return choices.empty() ? sources_.at(split.name).rules->apply(text_of(example))
                               : rules_among(split, index, choices);
    }

    /// For a story of people who enter, move things and leave: the belief shortcuts, and what the
    /// belief engine answers.
    static void add_belief_rules(const std::string& context, Question& question,
                                 std::vector<Rule>& rules) {
        const auto reading = stories::read_story(context, question.prompt);
        if (!reading) return;
        const auto label_of = [&](int container) {
            const std::string& word = reading->containers[container];
            const auto is_it = [&](const std::string& label) {
                return label.size() == word.size() && lower_case(label) == lower_case(word);
            };
            if (is_it(question.answer)) return question.answer;
            const auto choice = std::ranges::find_if(question.choices, is_it);
            return choice != question.choices.end() ? *choice : word;
        };
        const auto answers = stories::shortcut_answers(reading->story, reading->query);
        for (std::size_t rule = 0; rule < answers.size(); ++rule)
            rules.push_back(
                {std::string(stories::shortcut_names[rule]), {label_of(answers[rule])}});
        if (reading->answer) question.derived_answer = label_of(*reading->answer);
    }

    const std::vector<std::vector<Rule>>& quick_answers(const Split& split) const {
        const Source& source = sources_.at(split.name);
        std::call_once(source.training_quick_models, [&] {
            const bool has_training = splits_[0].role == Role::train;
            const data_file::Items& training =
                has_training ? sources_.at("train").items : source.items;
            source.quick_answers =
                data_file::quick_model_rules(source.items, training, split.cluster_tag);
        });
        return source.quick_answers;
    }

    void check_cluster_tag(const Settings& settings) const {
        const std::string& tag = settings.text("cluster_tag");
        if (tag.empty()) return;
        std::set<std::string_view> tags;
        for (const auto& [name, source] : sources_) {
            for (const Item& item : source.items) {
                for (const auto& other : item.example.questions[0].tags) tags.insert(other.first);
            }
        }
        if (tags.contains(tag)) return;
        settings.reject(
            "cluster_tag",
            fmt::format("is not a tag of any question (they have: {}); leave it out to cluster by "
                        "story or, if it is a field, add it to task.tag_fields",
                        tags.empty() ? "none" : fmt::to_string(fmt::join(tags, ", "))));
    }

    /// Training and validation know no answer of a later split, or test labels would shape them.
    /// Nor does a test know those of another, which would lower its chance.
    void collect_answers(const TaskSetup& setup) {
        for (const Split& split : splits_) {
            Source& source = sources_.at(split.name);
            const auto open = [](const Item& item) {
                return item.example.questions[0].choices.empty();
            };
            if (std::ranges::none_of(source.items, open)) continue;
            std::set<std::string_view> answers;
            for (const Split& other : splits_) {
                const bool as_in_1_0 = data_version(setup) == 1 && split.role != Role::test;
                if (&other != &split && other.role >= split.role && !as_in_1_0) continue;
                for (const Item& item : sources_.at(other.name).items) {
                    answers.insert(item.example.questions[0].answer);
                }
            }
            if (answers.size() > max_choices && !sequences_) {
                setup.settings.reject(
                    "choices_field",
                    fmt::format("is missing from some records, and {} different answers are more "
                                "than the limit of {} choices; give each record its choices, or "
                                "set vocabulary.answers = \"sequence\"",
                                answers.size(), max_choices));
            }
            source.answers.assign(answers.begin(), answers.end());
            source.rules.emplace(source.answers, case_sensitive_);
        }
    }

    /// A label is one token wherever it stands, unless answers are sequences. Only those of
    /// training may become words, and a line break only if training has one.
    void collect_words(const TaskSetup& setup) {
        const bool as_in_1_0 = data_version(setup) == 1;
        const WordBreaks breaks = as_in_1_0 ? WordBreaks::ascii : WordBreaks::unicode;
        std::set<std::string_view> words;
        const auto add_label = [&](std::string_view label) {
            for (const std::string_view word :
                 sequences_ ? split_words(label, breaks) : std::vector{label})
                words.insert(word);
        };
        for (const Split& split : splits_) {
            for (const Item& item : sources_.at(split.name).items) {
                const Question& question = item.example.questions[0];
                for (const std::string* text : {&item.example.context, &question.prompt}) {
                    for (const std::string_view word : split_words(*text, breaks))
                        words.insert(word);
                }
                if (split.role != Role::train && splits_[0].role == Role::train && !as_in_1_0) {
                    continue;
                }
                for (const std::string& choice : question.choices) add_label(choice);
                add_label(question.answer);
                for (const std::string* text :
                     {&item.example.context, &question.prompt, &question.answer}) {
                    if (text->find('\n') != std::string::npos) words.insert("\n");
                }
            }
        }
        words_.assign(words.begin(), words.end());
    }

    bool sequences_, case_sensitive_;
    std::vector<Split> splits_;
    std::map<std::string, Source> sources_;
    std::vector<std::string> words_, traces_;
};

}  // namespace

TOMNN_TASK(FileTask, "file", "Your own questions: JSON, CSV, Parquet, Excel, lines, bAbI or Hi-ToM")
