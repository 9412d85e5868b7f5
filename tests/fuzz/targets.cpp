#include "targets.hpp"

#include "data/packing.hpp"
#include "external/protocol.hpp"
#include "external/reading.hpp"
#include "manifest/manifest.hpp"
#include "store/events.hpp"
#include "stories/reading.hpp"
#include "stories/shortcuts.hpp"
#include "tasks/file/choices.hpp"
#include "tasks/file/readers.hpp"
#include "tasks/group/groups.hpp"
#include "tomnn/error.hpp"
#include "tomnn/safetensors.hpp"
#include "tomnn/text.hpp"

namespace fuzz {
namespace {

using namespace tomnn;

void expect(bool holds) {
    if (!holds) throw std::logic_error("a property does not hold");
}

void encoding(std::string_view bytes) {
    const std::string text = decode_text(bytes, "f");
    expect(decode_text(text, "f") == text);
}

void manifest(std::string_view bytes) { host::parse_layer(decode_text(bytes, "f"), "f"); }

void csv(std::string_view bytes) { data_file::read_table(decode_text(bytes, "f"), "f", {}); }

void headless_csv(std::string_view bytes) {
    data_file::read_table(decode_text(bytes, "f"), "f",
                          {.context = "1",
                           .prompt = "2",
                           .answer = "3",
                           .choices = "",
                           .choice_columns = {"4", "5"},
                           .answer_is = "index"});
}

/// The first line is also an answer that points at one of them.
void choices(std::string_view bytes) {
    const std::string text = decode_text(bytes, "f");
    const std::size_t end = text.find('\n');
    const auto list = data_file::split_choices(std::string_view(text).substr(end + 1), "f");
    const char* kind = std::array{"index", "number", "letter"}[text.size() % 3];
    data_file::Choices named =
        data_file::lettered_choices(text.substr(end + 1)).value_or(data_file::Choices{list});
    data_file::take_letters(named);
    expect(!data_file::choice_at(named, text.substr(0, end), kind, "f").empty());
}

void trace(std::string_view bytes) {
    data_file::Items items = data_file::read_babi("1 Where?\there\n1 Who?\tme", "f");
    data_file::add_trace(decode_text(bytes, "f"), "f", items);
    expect(items[1].example.questions[0].tags.size() == 2);
}

void records(std::string_view bytes) {
    const std::string text = decode_text(bytes, "f");
    const std::string format = data_file::detect_format(text);
    if (format == "jsonl") data_file::read_jsonl(text, "f", {.sequences = text.size() % 2 == 0});
    if (format == "json") data_file::read_json(text, "f", {});
    if (format == "hi_tom") data_file::read_hi_tom(text, "f", {});
    if (format == "babi") data_file::read_babi(text, "f");
}

/// Records with lists of questions, and fields that are nested.
void nested(std::string_view bytes) {
    data_file::read_json(
        decode_text(bytes, "f"), "f",
        {.context = "", .prompt = "q.text", .answer = "a.0", .questions = "parts.qas"});
}

/// The first line is the pattern.
void lines(std::string_view bytes) {
    const std::string text = decode_text(bytes, "f");
    const std::size_t end = text.find('\n');
    data_file::Fields fields;
    try {
        fields.answer_pattern = fields.line_pattern.emplace(text.substr(0, end));
    } catch (const std::invalid_argument&) {
        return;
    }
    fields.answer_pattern->last_in(text, "f");
    fields.answer_pattern.reset();
    data_file::read_lines(std::string_view(text).substr(end + 1), "f", fields);
}

/// The last sentence is the question.
void story(std::string_view bytes) {
    const auto reading = stories::read_story("", decode_text(bytes, "f"));
    if (!reading) return;
    const auto is_container = [&](int place) {
        return place >= 0 && place < std::ssize(reading->containers);
    };
    expect(is_container(reading->answer.value_or(0)));
    expect(std::ranges::all_of(stories::shortcut_answers(reading->story, reading->query),
                               is_container));
}

void written_reply(std::string_view bytes) {
    const std::string text = decode_text(bytes, "f");
    const Question question{"", "1", {"red box", "1", "A"}};
    const std::string choice = host::answer_in(text, question, "B. 1");
    expect(choice.empty() || std::ranges::count(question.choices, choice) == 1);
    for (const char* answer : {"51.0", "a\nb", "yes"}) {
        host::answer_in(text, {"", answer, {}}, "");
        host::stated_answer(text, {"", answer, {}});
    }
    expect(plain_number(plain_number(text)) == plain_number(text));
}

void reply(std::string_view bytes) {
    const Question question{"", "a", {"a", "b", "a"}};
    const Prediction prediction = host::prediction_in(host::parse_reply(bytes), "q", question);
    expect(prediction.choice.empty() || prediction.choice == "a" || prediction.choice == "b");
    expect(prediction.probabilities.size() == 3);
    for (const double share : prediction.probabilities) expect(share >= 0 && share < 1.001);
}

void events(std::string_view bytes) {
    const std::string timeless = host::without_times(bytes);
    expect(timeless.size() <= bytes.size());
    const std::string whole = host::record_of({std::string(bytes), 1.5});
    std::string_view rest = whole;
    const std::vector<host::Event> read = host::take_events(rest);
    expect(rest.empty() && read.size() == 1 && read[0].content == bytes && read[0].time == 1.5);
}

void safetensors(std::string_view bytes) { parse_safetensors(bytes, "f", Checksum::optional); }

/// Lines are the lexicon. The first is also the context, and each is a prompt.
void tokenizer(std::string_view bytes) {
    Lexicon lexicon;
    std::vector<Question> questions;
    for (const std::string_view line : split_text(bytes, '\n')) {
        lexicon.words.emplace_back(line);
        questions.push_back({std::string(line), "", {}});
    }
    const host::Vocabulary vocabulary(lexicon, true);
    for (std::int64_t id = 0; id < vocabulary.size(); ++id) {
        expect(vocabulary.id(vocabulary.tokens()[id]) == id);
    }
    host::Rows rows;
    host::Packer(vocabulary, host::Layout::trees).add(lexicon.words[0], questions, rows);
    for (std::size_t number = 0; number < questions.size(); ++number) {
        std::vector<std::int64_t> whole;
        vocabulary.encode(lexicon.words[0] + " " + questions[number].prompt, whole);
        for (std::int64_t token = rows.readouts[number]; token >= 0;
             token = rows.previous[token], whole.pop_back()) {
            expect(!whole.empty() && whole.back() == rows.tokens[token]);
        }
        expect(whole.empty());
    }
}

/// Whatever name is taken gives a group.
void group_name(std::string_view input) {
    const std::optional<group::Group> made = group::group_named(input);
    if (!made) return;
    const int size = made->size();
    expect(size > 1 && made->names.size() <= group::Group::largest);
    for (int one = 0; one < size; ++one) {
        const int next = (7 * one + 1) % size, last = size - 1 - one;
        expect(made->product(0, one) == one && made->product(one, 0) == one);
        expect(made->product(made->product(one, next), last) ==
               made->product(one, made->product(next, last)));
    }
}

}  // namespace

const std::map<std::string, void (*)(std::string_view)>& targets() {
    static const std::map<std::string, void (*)(std::string_view)> all{
        {"encoding", encoding},
        {"manifest", manifest},
        {"csv", csv},
        {"headless_csv", headless_csv},
        {"choices", choices},
        {"trace", trace},
        {"records", records},
        {"events", events},
        {"safetensors", safetensors},
        {"tokenizer", tokenizer},
        {"reply", reply},
        {"group_name", group_name},
        {"nested", nested},
        {"lines", lines},
        {"story", story},
        {"written_reply", written_reply}};
    return all;
}

void feed(void (*target)(std::string_view), std::string_view input) {
    try {
        target(input);
    } catch (const tomnn::InputError& error) {
        expect(*error.what() != 0);
    }
}

}  // namespace fuzz
