// Questions from the user's files.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "readers.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/text.hpp"

namespace {

using namespace tomnn;
using data_file::Examples;

constexpr std::size_t max_file_bytes = std::size_t{1} << 30;
constexpr std::size_t max_choices = 4096;

Examples read_file(const std::string& file, const Settings& settings) {
    const data_file::Fields fields{settings.text("context_field"), settings.text("prompt_field"),
                                   settings.text("answer_field"), settings.text("choices_field"),
                                   settings.texts("tag_fields")};
    const std::string text = read_text(file, max_file_bytes);
    if (trim(text).empty()) return {};
    std::string format = settings.text("format");
    const std::string ending = lower_case(std::filesystem::path(file).extension().string());
    if (format == "auto") {
        format = ending == ".csv" || ending == ".tsv" ? "csv" : data_file::detect_format(text);
    }
    // Whatever is wrong with such a file, the JSON reader's message says it better.
    if (format == "csv" && settings.text("format") == "auto" && ending.starts_with(".json"))
        format = ending == ".json" ? "json" : "jsonl";
    if (format == "jsonl") return data_file::read_jsonl(text, file, fields);
    if (format == "json") return data_file::read_json(text, file, fields);
    if (format == "csv") return data_file::read_table(text, file, fields);
    if (format == "babi") return data_file::read_babi(text, file);
    return data_file::read_hi_tom(text, file);
}

std::string test_split_name(const std::filesystem::path& file) {
    std::string name = file.stem().string().substr(0, 64);
    std::ranges::replace_if(
        name, [](char byte) { return byte != '-' && ((byte & 0x80) != 0 || !is_word_byte(byte)); },
        '_');
    if (name.find_first_not_of("_-") == std::string::npos) return "test";
    return name == "train" || name == "validation" ? "test_" + name : name;
}

class FileTask : public Task {
  public:
    static Options options() {
        return {
            Option::path("train", "Questions to train on."),
            Option::path("validation", "Questions that may steer training."),
            Option::paths("test", "Files to test on. Each is a split, named after the file."),
            Option::text("format", "auto",
                         "auto tells from the content. babi is also ToMi's format.")
                .one_of({"auto", "jsonl", "json", "csv", "babi", "hi_tom"}),
            Option::text("context_field", "context",
                         "The field with the story; \"\" if there is none."),
            Option::text("prompt_field", "prompt", "The field with the question."),
            Option::text("answer_field", "answer", "The field with the answer."),
            Option::text(
                "choices_field", "choices",
                "The field with the choices. Without it they are all answers in the files."),
            Option::texts("tag_fields", {},
                          "Fields that become slices, besides those in a \"tags\" object."),
            Option::text("cluster_tag", "", "Intervals are clustered by this tag; \"\" for none.")};
    }

    explicit FileTask(const TaskSetup& setup) {
        const Settings& settings = setup.settings;
        const auto add = [&](const std::string& name, Role role, const std::string& file) {
            if (file.empty()) return;
            Examples examples = read_file(file, settings);
            if (examples.empty()) throw InputError(file + ": it holds no questions");
            std::string unique = name;
            for (int number = 2; examples_.contains(unique); ++number) {
                unique = fmt::format("{}_{}", name, number);
            }
            splits_.push_back(
                {unique, role, std::ssize(examples), 1, settings.text("cluster_tag")});
            examples_[unique] = std::move(examples);
        };
        add("train", Role::train, settings.text("train"));
        add("validation", Role::validation, settings.text("validation"));
        for (const std::string& file : settings.texts("test")) {
            add(test_split_name(file), Role::test, file);
        }
        if (splits_.empty()) {
            settings.reject("test", "names no file, nor does task.train; give at least one");
        }
        collect_words(settings);
    }

    std::vector<Split> splits() const override { return splits_; }
    Lexicon lexicon() const override { return {words_}; }

    Example example(const Split& split, std::int64_t index) const override {
        Example example = examples_.at(split.name).at(index);
        if (example.questions[0].choices.empty()) example.questions[0].choices = answers_;
        return example;
    }

  private:
    void collect_words(const Settings& settings) {
        std::set<std::string_view> words;
        std::set<std::string_view> answers;
        bool open_ended = false;
        bool clustered = settings.text("cluster_tag").empty();
        for (const auto& [name, examples] : examples_) {
            for (const Example& example : examples) {
                const Question& question = example.questions[0];
                for (const std::string* text : {&example.context, &question.prompt}) {
                    for (const std::string_view word : words_of(*text)) words.insert(word);
                }
                words.insert(question.choices.begin(), question.choices.end());
                answers.insert(question.answer);
                open_ended = open_ended || question.choices.empty();
                for (const auto& tag : question.tags) {
                    clustered = clustered || tag.first == settings.text("cluster_tag");
                }
            }
        }
        if (!clustered) {
            settings.reject("cluster_tag",
                            "is not a tag of any question; add it to task.tag_fields");
        }
        if (open_ended && answers.size() > max_choices) {
            settings.reject(
                "choices_field",
                fmt::format("is missing from some records, and {} different answers are more than "
                            "the limit of {} choices; give each record its choices",
                            answers.size(), max_choices));
        }
        words.insert(answers.begin(), answers.end());
        words_.assign(words.begin(), words.end());
        answers_.assign(answers.begin(), answers.end());
    }

    std::vector<Split> splits_;
    std::map<std::string, Examples> examples_;
    std::vector<std::string> words_, answers_;
};

}  // namespace

TOMNN_TASK(FileTask, "file", "Your own questions: JSONL, JSON, CSV, bAbI or Hi-ToM")
