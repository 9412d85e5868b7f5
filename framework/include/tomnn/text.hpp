#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tomnn {

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.
/// Anything else is an InputError that names `source` and the line.
std::string decode_text(std::string_view bytes, const std::string& source);

/// decode_text() of a file. A missing file, or one over `max_bytes`, is an InputError.
std::string read_text(const std::filesystem::path& file, std::size_t max_bytes);

/// Without white space, no-break spaces included, at either end.
std::string_view trim(std::string_view text);
/// The parts between separators, empty ones included.
std::vector<std::string_view> split_text(std::string_view text, char separator);
/// With the letters A to Z in lower case.
std::string lower_case(std::string_view text);
/// In Unicode's normal form C, in which a letter and its accent are one character.
std::string to_nfc(std::string_view text);
/// The same for texts that differ only in letter case or normal form, in any script.
std::string case_folded(std::string_view text);

/// Letters, digits, '_' and everything outside ASCII join into words.
constexpr bool is_word_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || (byte & 0x80) != 0;
}
constexpr bool is_digit_byte(char byte) { return byte >= '0' && byte <= '9'; }
/// The letters A to Z in either case, digits, '_' and '-': what a name for a file may have.
constexpr bool is_name_byte(char byte) {
    return byte == '-' || ((byte & 0x80) == 0 && is_word_byte(byte));
}
constexpr bool is_space_byte(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/// Trimmed, and with each run of white space as one space: a token's spelling.
std::string single_spaced(std::string_view text);
/// The same for each line, with the line breaks between them kept.
std::string single_spaced_lines(std::string_view text);

/// The same for the spellings of one decimal number: "1050" for "1,050.0" and "+1050". Zeros in
/// front are kept, as in a code. Empty if `text` is no number.
std::string plain_number(std::string_view text);

/// The candidate with the fewest edits from `word`, for "did you mean".
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace tomnn
