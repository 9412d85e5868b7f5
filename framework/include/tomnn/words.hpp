#pragma once

// Where words end.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace tomnn {

/// Which spaces and punctuation marks end a word. Runs of folder format 1 know only ASCII's.
enum class WordBreaks : std::uint8_t { ascii, unicode };
enum class CharacterKind : std::uint8_t { word, space, mark };

/// The kind of the character that `text` starts with, and its length in bytes.
std::pair<CharacterKind, std::size_t> first_character(std::string_view text, WordBreaks breaks);
/// Whether the last character of `text` is part of a word.
bool ends_in_word(std::string_view text, WordBreaks breaks);

/// The words and single punctuation marks of `text`. With WordBreaks::unicode these are what the
/// host's tokeniser sees.
std::vector<std::string_view> split_words(std::string_view text, WordBreaks breaks);

}  // namespace tomnn
