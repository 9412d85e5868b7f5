#include "tomnn/words.hpp"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <tuple>

#include "tomnn/text.hpp"

namespace tomnn {

std::pair<CharacterKind, std::size_t> first_character(std::string_view text, WordBreaks breaks) {
    using enum CharacterKind;
    if (is_space_byte(text[0])) return {space, 1};
    if (!is_word_byte(text[0])) return {mark, 1};
    if (breaks == WordBreaks::ascii || U8_IS_SINGLE(text[0])) return {word, 1};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    const int most = static_cast<int>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
    int length = 0;
    UChar32 point = 0;
    U8_NEXT_OR_FFFD(bytes, length, most, point);  // NOLINT(bugprone-*): inside ICU's macro
    if (u_isUWhiteSpace(point) != 0) return {space, length};
    return {u_ispunct(point) != 0 ? mark : word, length};
}

bool ends_in_word(std::string_view text, WordBreaks breaks) {
    CharacterKind kind = CharacterKind::space;
    for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
        std::tie(kind, length) = first_character(text, breaks);
    }
    return kind == CharacterKind::word;
}

std::vector<std::string_view> split_words(std::string_view text, WordBreaks breaks) {
    std::vector<std::string_view> words;
    CharacterKind before = CharacterKind::space;
    while (!text.empty()) {
        const auto [kind, length] = first_character(text, breaks);
        if (kind == CharacterKind::word && before == kind) {
            words.back() = {words.back().data(), words.back().size() + length};
        } else if (kind != CharacterKind::space) {
            words.push_back(text.substr(0, length));
        }
        before = kind;
        text.remove_prefix(length);
    }
    return words;
}

}  // namespace tomnn
