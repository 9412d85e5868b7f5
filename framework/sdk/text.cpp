#include "tomnn/text.hpp"

#include <unicode/casemap.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <numeric>

#include "tomnn/words.hpp"

namespace tomnn {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == right[at - 1] ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    while (!text.empty() && (is_space_byte(text.front()) || text.starts_with(no_break_space))) {
        text.remove_prefix(is_space_byte(text.front()) ? 1 : 2);
    }
    while (!text.empty() && (is_space_byte(text.back()) || text.ends_with(no_break_space))) {
        text.remove_suffix(is_space_byte(text.back()) ? 1 : 2);
    }
    return text;
}

std::vector<std::string_view> split_text(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& byte : lower) {
        if (byte >= 'A' && byte <= 'Z') byte = static_cast<char>(byte - 'A' + 'a');
    }
    return lower;
}

std::string to_nfc(std::string_view text) {
    UErrorCode status = U_ZERO_ERROR;
    std::string normal;
    icu::StringByteSink<std::string> sink(&normal);
    icu::Normalizer2::getNFCInstance(status)->normalizeUTF8(0, text, sink, nullptr, status);
    return normal;
}

std::string case_folded(std::string_view text) {
    UErrorCode status = U_ZERO_ERROR;
    std::string folded;
    icu::StringByteSink<std::string> sink(&folded);
    icu::CaseMap::utf8Fold(U_FOLD_CASE_DEFAULT, text, sink, nullptr, status);
    return to_nfc(folded);
}

std::string single_spaced(std::string_view text) {
    std::string spaced;
    spaced.reserve(text.size());
    for (const char byte : text) {
        if (!is_space_byte(byte)) {
            spaced += byte;
        } else if (!spaced.empty() && spaced.back() != ' ') {
            spaced += ' ';
        }
    }
    if (spaced.ends_with(' ')) spaced.pop_back();
    return spaced;
}

std::string single_spaced_lines(std::string_view text) {
    std::string spaced;
    for (const std::string_view line : split_text(trim(text), '\n'))
        spaced.append(single_spaced(line)).append("\n");
    spaced.pop_back();
    return spaced;
}

std::string plain_number(std::string_view text) {
    const bool negative = text.starts_with('-');
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    const std::size_t point = std::min(text.find('.'), text.size());
    std::string_view fraction = text.substr(std::min(point + 1, text.size()));
    if ((point < text.size() && fraction.empty()) || !std::ranges::all_of(fraction, is_digit_byte))
        return "";
    const auto groups = split_text(text.substr(0, point), ',');
    std::string number;
    for (const std::string_view group : groups) {
        const bool fits = number.empty() ? !group.empty() && group.size() <= 3 : group.size() == 3;
        if (!std::ranges::all_of(group, is_digit_byte) || (groups.size() > 1 && !fits)) return "";
        number += group;
    }
    if (number.empty()) {
        if (fraction.empty()) return "";
        number = "0";
    }
    while (fraction.ends_with('0')) fraction.remove_suffix(1);
    if (!fraction.empty()) number.append(".").append(fraction);
    return negative && number != "0" ? "-" + number : number;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
    const std::string wanted = lower_case(word.substr(0, 100));
    const auto best = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
        const std::string offered = lower_case(candidate);
        // "warmup" means "warmup_steps", however many letters are missing.
        const bool part = wanted.size() >= 4 && offered.find(wanted) != std::string::npos;
        const std::size_t distance = edit_distance(wanted, offered);
        return std::pair(part ? std::min<std::size_t>(distance, 2) : distance, distance);
    });
    return best == candidates.end() ? "" : *best;
}

}  // namespace tomnn
