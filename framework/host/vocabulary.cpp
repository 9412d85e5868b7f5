#include "host/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

constexpr auto word_bytes = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
        table[byte] = is_word_byte(static_cast<char>(byte));
    }
    return table;
}();

bool joins(char byte) { return word_bytes[static_cast<unsigned char>(byte)]; }

struct Word {
    std::uint64_t hash;
    std::size_t length;
};

/// Of the word or mark that `text` starts with.
Word first_word(std::string_view text) {
    std::uint64_t bytes = static_cast<unsigned char>(text[0]);
    std::size_t length = 1;
    if (joins(text[0])) {
        for (; length < text.size() && joins(text[length]); ++length) {
            bytes = std::rotl(bytes, 7) ^ static_cast<unsigned char>(text[length]);
        }
    }
    return {(bytes + length) * 0x9e3779b97f4a7c15, length};
}

/// How much of `text` the token covers, or 0. Clears `complete` if the text ends at a space of it.
std::size_t covered(std::string_view token, std::string_view text, bool& complete) {
    if (text.starts_with(token)) return token.size();
    std::size_t at = 0;
    for (const char byte : token) {
        const std::size_t before = at;
        while (byte == ' ' && at < text.size() && is_space_byte(text[at])) ++at;
        if (byte == ' ' && at == text.size()) complete = false;
        if (byte != ' ' && at < text.size() && text[at] == byte) ++at;
        if (at == before) return 0;
    }
    return at;
}

std::vector<std::string> tokens_of(const Lexicon& lexicon, bool phrases) {
    std::set<std::string> sorted;
    for (const std::string& word : lexicon.words) sorted.insert(single_spaced(word));
    for (const std::string& phrase : lexicon.phrases) {
        if (phrases) sorted.insert(single_spaced(phrase));
        for (const std::string_view word : words_of(phrases ? std::string_view() : phrase)) {
            sorted.emplace(word);
        }
    }
    std::vector<std::string> tokens{"<pad>", "<unk>"};
    for (const char* taken : {"", "<pad>", "<unk>"}) sorted.erase(taken);
    tokens.insert(tokens.end(), sorted.begin(), sorted.end());
    return tokens;
}

}  // namespace

Vocabulary::Vocabulary(const Lexicon& lexicon, bool phrases)
    : Vocabulary(tokens_of(lexicon, phrases)) {}

Vocabulary::Vocabulary(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
    const std::size_t buckets = std::bit_ceil(4 * tokens_.size() + 2);
    shift_ = 64 - std::countr_zero(buckets);
    starts_.resize(buckets + 1);
    for (std::int64_t id = 0; id < size(); ++id) {
        if (tokens_[id].empty()) continue;
        candidates_.push_back({first_word(tokens_[id]).hash, id});
        ++starts_[(candidates_.back().first_word >> shift_) + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::ranges::stable_sort(candidates_, {}, [&](const Candidate& candidate) {
        return std::pair(candidate.first_word, -std::ssize(tokens_[candidate.id]));
    });
}

inline Vocabulary::Match Vocabulary::match(std::string_view text, bool& complete) const {
    const Word word = first_word(text);
    const std::size_t bucket = word.hash >> shift_;
    for (std::uint32_t at = starts_[bucket]; at < starts_[bucket + 1]; ++at) {
        const Candidate& candidate = candidates_[at];
        if (candidate.first_word != word.hash) continue;
        const std::size_t length = covered(tokens_[candidate.id], text, complete);
        if (length > 0 &&
            (length == text.size() || !joins(text[length - 1]) || !joins(text[length]))) {
            return {candidate.id, length};
        }
    }
    return {unknown, word.length};
}

bool Vocabulary::encode(std::string_view text, std::vector<std::int64_t>& ids,
                        std::vector<std::string_view>* unknown_words) const {
    bool complete = true;
    while (!text.empty()) {
        if (is_space_byte(text[0])) {
            text.remove_prefix(1);
            continue;
        }
        const Match found = match(text, complete);
        ids.push_back(found.id);
        if (unknown_words != nullptr && found.id == unknown) {
            unknown_words->push_back(text.substr(0, found.length));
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

}  // namespace tomnn::host
