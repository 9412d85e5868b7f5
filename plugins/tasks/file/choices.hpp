#pragma once

// Choices that are written as one text, and answers that point at a choice.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace data_file {

struct Choices {
    std::vector<std::string>
        texts;  ///< an empty one keeps the place of a choice that was left blank
    std::vector<std::string> names = {};  ///< of their columns, or their letters; if they have any
};

/// The items of a list in square brackets, as JSON, Python or NumPy writes it. None for other text.
std::optional<std::vector<std::string>> printed_list(std::string_view text);

/// The items of such a list in any brackets, or of text between separators. `place`
/// starts the message about a list that cannot be read.
std::vector<std::string> split_choices(std::string_view text, const std::string& place);

/// Those of a text such as "A. red, B. blue" or "(a) 1 (b) 2". None for other text.
std::optional<Choices> lettered_choices(std::string_view text);
/// If every choice starts with its letter, the letters become their names.
void take_letters(Choices& choices);

/// The choice that `answer` gives the name of, alone or in front of the choice. Empty if none.
std::string choice_named(const Choices& choices, std::string_view answer);
/// The choice that `answer` points at, as task.answer_is = `kind` says: "index", "number" or
/// "letter". An empty choice cannot be the answer.
std::string choice_at(const Choices& choices, std::string_view answer, const std::string& kind,
                      const std::string& place);

}  // namespace data_file
