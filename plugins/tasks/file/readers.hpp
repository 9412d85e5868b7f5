#pragma once

// Each reader turns the decoded text of a file into items. What it cannot read is an InputError
// that names `source` and the line or record.

#include <string>
#include <string_view>
#include <vector>

#include "pattern.hpp"
#include "tomnn/task.hpp"

namespace data_file {

/// One question of a file.
struct Item {
    tomnn::Example example;
    std::string story = {};  ///< tells its story from others, where the context does not
    /// The choice in the column that the answer names, if it names one.
    std::string named_choice = {};
};
using Items = std::vector<Item>;

/// The file whose lines are the answers of another.
struct Twin {
    std::string name;
    std::vector<std::string_view> lines;
};

/// How a file is laid out. Letter case does not matter in names.
struct Fields {
    std::string context = "context";  ///< empty when the file has none
    std::string prompt = "prompt";
    std::string answer = "answer";
    std::string choices = "choices";
    std::vector<std::string> choice_columns = {};  ///< in place of `choices`
    std::string answer_is = "text";
    std::vector<std::string> tags = {};
    bool tags_optional = false;
    std::string header = "auto";  ///< of a table, as is `separator`
    std::string separator = "auto";
    bool sequences = false;  ///< an answer may have several tokens, and several lines
    /// For a run of data version 1 or 2, which goes on with the text that it was given then.
    bool as_in_1_6 = false;
    bool as_in_1_11 = false;     ///< likewise for those and data version 3
    std::string questions = {};  ///< the list of questions in a record, if it has several
    std::optional<Pattern> line_pattern = {}, answer_pattern = {};
    const Twin* twin = nullptr;
};

Items read_jsonl(std::string_view text, const std::string& source, const Fields& fields);
/// One record, or a list of them: alone, as the only list in an object, keyed by id, or in any of
/// the layouts of pandas.
Items read_json(std::string_view text, const std::string& source, const Fields& fields);
Items read_table(std::string_view text, const std::string& source, const Fields& fields);
/// Each line is a record by `line_pattern`, or without one a prompt.
Items read_lines(std::string_view text, const std::string& source, Fields fields);
/// Whether the fields are given as the numbers of a table's columns.
bool has_numbered_columns(const Fields& fields);
/// Fields that have their default names get Hi-ToM's.
Items read_hi_tom(std::string_view text, const std::string& source, Fields fields);

Items read_babi(std::string_view text, const std::string& source);
/// Tags each item from its line of ToMi's .trace file.
void add_trace(std::string_view text, const std::string& source, Items& items);
inline const std::vector<std::string> trace_tags{"question_type", "story_type"};
/// Takes "12 " off the front of a line; 0 if it has no such number.
std::int64_t take_line_number(std::string_view& line);

/// "jsonl", "json", "csv", "babi" or "hi_tom", from the content.
std::string detect_format(std::string_view text, const Fields& fields = {});

}  // namespace data_file
