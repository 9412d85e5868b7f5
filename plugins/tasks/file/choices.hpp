#pragma once

// Choices that are written as one text, and answers that point at a choice.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace data_file {

/// The items of a list in square brackets, as JSON, Python or NumPy writes it. None for other text.
std::optional<std::vector<std::string>> printed_list(std::string_view text);

/// The items of such a list in any brackets, or of text between separators. `place`
/// starts the message about a list that cannot be read.
std::vector<std::string> split_choices(std::string_view text, const std::string& place);

/// The one of `choices` that `answer` points at, as task.answer_is = `kind` says: "index" or
/// "letter". An empty choice keeps its place, and cannot be the answer.
const std::string& choice_at(const std::vector<std::string>& choices, std::string_view answer,
                             const std::string& kind, const std::string& place);

}  // namespace data_file
