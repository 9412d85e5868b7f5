#include "data/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

constexpr auto ascii_word_bytes = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = 0; byte < 0x80; ++byte) {
        table[byte] = is_word_byte(static_cast<char>(byte));
    }
    return table;
}();

/// The length of the character at `at` if it is of that kind, and otherwise 0. Nearly all text is
/// ASCII, which takes no call.
template <CharacterKind Kind>
std::size_t length_if(std::string_view text, std::size_t at, WordBreaks breaks) {
    if (at >= text.size()) return 0;
    const auto byte = static_cast<unsigned char>(text[at]);
    if (Kind == CharacterKind::word ? ascii_word_bytes[byte] : is_space_byte(text[at])) return 1;
    if (byte < 0x80) [[likely]]
        return 0;
    const auto [kind, length] = first_character(text.substr(at), breaks);
    return kind == Kind ? length : 0;
}

struct Word {
    std::uint64_t hash;
    std::size_t length;
};

/// Of the word or mark that `text` starts with.
Word first_word(std::string_view text, WordBreaks breaks) {
    std::uint64_t bytes = static_cast<unsigned char>(text[0]);
    std::size_t length = 0;
    while (const std::size_t more = length_if<CharacterKind::word>(text, length, breaks)) {
        length += more;
        bytes = std::rotl(bytes, 7) ^ static_cast<unsigned char>(text[length - 1]);
    }
    if (length == 0) length = bytes < 0x80 ? 1 : first_character(text, breaks).second;
    return {(bytes + length) * 0x9e3779b97f4a7c15, length};
}

/// How much of `text` the token covers, or 0. Clears `complete` if the text ends at a space of it.
std::size_t covered(std::string_view token, std::string_view text, WordBreaks breaks,
                    bool within_line, bool& complete) {
    if (text.starts_with(token)) return token.size();
    std::size_t at = 0;
    for (const char byte : token) {
        const std::size_t before = at;
        if (byte == ' ') {
            while (const auto more = length_if<CharacterKind::space>(text, at, breaks)) {
                if (within_line && text[at] == '\n') return 0;
                at += more;
            }
            if (at == text.size()) complete = false;
        } else if (at < text.size() && text[at] == byte) {
            ++at;
        }
        if (at == before) return 0;
    }
    return at;
}

/// As single_spaced(), for every space that `breaks` knows.
std::string spelling_of(std::string_view text, WordBreaks breaks) {
    std::string plain;
    while (!text.empty()) {
        const auto [kind, length] = first_character(text, breaks);
        plain += kind == CharacterKind::space ? " " : text.substr(0, length);
        text.remove_prefix(length);
    }
    return single_spaced(plain);
}

bool is_number(std::string_view word) {
    return word.size() > 1 && std::ranges::all_of(word, is_digit_byte);
}

std::string later_digit(char digit) { return {'#', '#', digit}; }

std::vector<std::string> tokens_of(const Lexicon& lexicon, bool phrases, WordBreaks breaks) {
    std::set<std::string> sorted;
    for (const std::string& word : lexicon.words)
        sorted.insert(word == "\n" ? word : spelling_of(word, breaks));
    for (const std::string& phrase : lexicon.phrases) {
        if (phrases) sorted.insert(spelling_of(phrase, breaks));
        for (const std::string_view word :
             split_words(phrases ? std::string_view() : phrase, breaks)) {
            sorted.emplace(word);
        }
    }
    std::vector<std::string> tokens{"<pad>", "<unk>"};
    for (const char* taken : {"", "<pad>", "<unk>"}) sorted.erase(taken);
    tokens.insert(tokens.end(), sorted.begin(), sorted.end());
    return tokens;
}

}  // namespace

Vocabulary::Vocabulary(const Lexicon& lexicon, bool phrases, WordBreaks breaks, Answers answers)
    : Vocabulary(tokens_of(lexicon, phrases, breaks), breaks, answers) {}

Vocabulary::Vocabulary(std::vector<std::string> tokens, WordBreaks breaks, Answers answers)
    : tokens_(std::move(tokens)), breaks_(breaks), answers_(answers) {
    const auto mark = [&](const char* name) {
        const std::int64_t id = std::ranges::find(tokens_, name) - tokens_.begin();
        if (id == size()) tokens_.emplace_back(name);
        return id;
    };
    if (sequences()) end_mark_ = mark("<end>");
    if (answers == Answers::scratchpad) answer_mark_ = mark("<answer>");
    for (char digit = '0'; digit <= '9' && sequences(); ++digit) {
        const auto found = std::ranges::find(tokens_, later_digit(digit));
        if (found != tokens_.end()) later_digits_.push_back(found - tokens_.begin());
    }
    if (later_digits_.size() < 10) later_digits_.clear();
    const std::size_t buckets = std::bit_ceil(4 * tokens_.size() + 2);
    shift_ = 64 - std::countr_zero(buckets);
    starts_.resize(buckets + 1);
    for (std::int64_t id = 0; id < size(); ++id) {
        if (tokens_[id] == "\n") line_break_ = id;
        if (tokens_[id].empty() || id == end_mark_ || id == answer_mark_ || id == line_break_ ||
            std::ranges::count(later_digits_, id) > 0)
            continue;
        candidates_.push_back(
            {first_word(tokens_[id], breaks).hash, id, ends_in_word(tokens_[id], breaks)});
        ++starts_[(candidates_.back().first_word >> shift_) + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::ranges::stable_sort(candidates_, {}, [&](const Candidate& candidate) {
        return std::pair(candidate.first_word, -std::ssize(tokens_[candidate.id]));
    });
}

Vocabulary Vocabulary::in_digits() const {
    std::vector<std::string> tokens = tokens_;
    std::erase_if(tokens, is_number);
    for (char digit = '0'; digit <= '9'; ++digit) {
        for (const std::string& token : {std::string(1, digit), later_digit(digit)}) {
            if (std::ranges::count(tokens, token) == 0) tokens.push_back(token);
        }
    }
    return {std::move(tokens), breaks_, answers_};
}

Vocabulary Vocabulary::after(const Vocabulary& earlier) const {
    const std::set<std::string_view> known(earlier.tokens_.begin(), earlier.tokens_.end());
    std::vector<std::string> all = earlier.tokens_;
    std::ranges::copy_if(tokens_, std::back_inserter(all),
                         [&](const std::string& token) { return !known.contains(token); });
    return {std::move(all), breaks_, answers_};
}

bool Vocabulary::is_nfc() const {
    return std::ranges::all_of(tokens_,
                               [](const std::string& token) { return to_nfc(token) == token; });
}

inline Vocabulary::Match Vocabulary::match(std::string_view text, bool& complete) const {
    const Word word = first_word(text, breaks_);
    const std::size_t bucket = word.hash >> shift_;
    for (std::uint32_t at = starts_[bucket]; at < starts_[bucket + 1]; ++at) {
        const Candidate& candidate = candidates_[at];
        if (candidate.first_word != word.hash) continue;
        const std::size_t length =
            covered(tokens_[candidate.id], text, breaks_, keeps_lines(), complete);
        if (length > 0 && (!candidate.ends_in_word ||
                           length_if<CharacterKind::word>(text, length, breaks_) == 0)) {
            return {candidate.id, length};
        }
    }
    return {unknown, word.length};
}

bool Vocabulary::encode(std::string_view text, std::vector<std::int64_t>& ids,
                        std::vector<std::string_view>* unknown_words) const {
    bool complete = true;
    while (!text.empty()) {
        if (const std::size_t space = length_if<CharacterKind::space>(text, 0, breaks_)) {
            if (text[0] == '\n' && keeps_lines()) ids.push_back(line_break_);
            text.remove_prefix(space);
            continue;
        }
        const Match found = match(text, complete);
        const std::string_view word = text.substr(0, found.length);
        if (splits_numbers() && is_number(word)) {
            ids.push_back(id(word.substr(0, 1)));
            for (const char digit : word.substr(1)) ids.push_back(later_digits_[digit - '0']);
        } else {
            ids.push_back(found.id);
            if (unknown_words != nullptr && found.id == unknown) unknown_words->push_back(word);
        }
        text.remove_prefix(found.length);
    }
    return complete;
}

std::int64_t Vocabulary::id(std::string_view text) const {
    if (text.empty()) return unknown;
    bool complete = true;
    const Match found = match(text, complete);
    return found.length == text.size() ? found.id : unknown;
}

void Vocabulary::encode_answer(std::string_view answer, std::vector<std::int64_t>& ids) const {
    if (sequences()) {
        encode(answer, ids);
    } else {
        ids.push_back(id(answer));
    }
}

std::string Vocabulary::decode(std::span<const std::int64_t> ids) const {
    std::string text;
    for (const std::int64_t id : ids) {
        const std::string& token = id < size() ? tokens_[id] : "<unused>";
        if (std::ranges::count(later_digits_, id) > 0 && !text.empty() &&
            is_digit_byte(text.back())) {
            text += token.back();
            continue;
        }
        if (!text.empty() && text.back() != '\n' && token.find_first_of(".,;:!?)\n") != 0)
            text += ' ';
        text += token;
    }
    return text;
}

}  // namespace tomnn::host
