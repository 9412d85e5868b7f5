#pragma once

// Each reader turns the decoded text of a file into one-question examples. What it cannot read
// is an InputError that names `source` and the line or record.

#include <string>
#include <string_view>
#include <vector>

#include "tomnn/task.hpp"

namespace data_file {

using Examples = std::vector<tomnn::Example>;

/// What the file calls each part of a question. Letter case does not matter.
struct Fields {
    std::string context = "context";  ///< empty when the file has none
    std::string prompt = "prompt";
    std::string answer = "answer";
    std::string choices = "choices";
    std::vector<std::string> tags = {};
};

Examples read_jsonl(std::string_view text, const std::string& source, const Fields& fields);
/// A list of records, alone or as the only list in an object.
Examples read_json(std::string_view text, const std::string& source, const Fields& fields);
Examples read_table(std::string_view text, const std::string& source, const Fields& fields);
Examples read_babi(std::string_view text, const std::string& source);
Examples read_hi_tom(std::string_view text, const std::string& source);

/// "jsonl", "json", "csv", "babi" or "hi_tom", from the content.
std::string detect_format(std::string_view text);

}  // namespace data_file
