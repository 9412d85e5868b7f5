// Turns files as people save them into UTF-8.

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <span>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn {
namespace {

/// The Unicode encoding that ICU finds likeliest. Its guesses at code pages are not taken, since
/// a wrong one would change the text silently.
std::string encoding_of(std::string_view bytes) {
    constexpr int no_evidence = 15;  // ICU gives up to this much confidence to any bytes
    const std::string_view start = bytes.substr(0, 1 << 14);
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), start.data(), static_cast<int>(start.size()), &status);
    int count = 0;
    const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
    for (const UCharsetMatch* match : std::span(matches, count)) {
        std::string name = ucsdet_getName(match, &status);
        if (name.starts_with("UTF-") && ucsdet_getConfidence(match, &status) > no_evidence) {
            return name;
        }
    }
    return "UTF-8";
}

/// Converts up to the first fault, and says whether there was none.
bool convert(std::string_view bytes, const std::string& encoding, std::string& text) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUConverterPointer from(ucnv_open(encoding.c_str(), &status));
    const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &status);
    text.resize(bytes.size() + (encoding == "UTF-8" ? 0 : bytes.size() / 2) + 1);
    char* target = text.data();
    const char* source = bytes.empty() ? "" : bytes.data();
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, target + text.size(), &source,
                   source + bytes.size(), nullptr, nullptr, nullptr, nullptr, 1, 1, &status);
    text.resize(target - text.data());
    return U_SUCCESS(status) != 0;
}

/// Files that were joined together carry a byte-order mark at the start of a line.
void clean_lines(std::string& text) {
    constexpr std::string_view mark = "\xef\xbb\xbf";
    std::size_t kept = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if ((kept == 0 || text[kept - 1] == '\n') && text.compare(at, mark.size(), mark) == 0) {
            at += mark.size() - 1;
        } else if (text[at] != '\r' || text[at + 1] != '\n') {
            text[kept++] = text[at] == '\r' ? '\n' : text[at];
        }
    }
    text.resize(kept);
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& source) {
    const std::string encoding = encoding_of(bytes);
    std::string text;
    const bool whole = convert(bytes, encoding, text);
    clean_lines(text);
    const auto zero = std::ranges::find(text, '\0');
    if (whole && zero == text.end()) return text;
    throw InputError(fmt::format("{}:{}: this is not valid {} text; save it as UTF-8", source,
                                 std::count(text.begin(), zero, '\n') + 1,
                                 encoding.substr(0, std::strlen("UTF-16"))));
}

std::string read_text(const std::filesystem::path& file, std::size_t max_bytes) {
    std::error_code error;
    const auto status = std::filesystem::status(file, error);
    if (is_directory(status)) throw InputError(file.string() + ": this is a folder; name a file");
    std::ifstream stream(file, std::ios::binary);
    if (!stream) {
        throw InputError(
            fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
    }
    // A pipe has no size, so the limit also applies while reading.
    bool too_large = is_regular_file(status) && file_size(file) > max_bytes;
    std::string bytes;
    std::array<char, 1 << 16> block{};
    while (!too_large && stream.read(block.data(), block.size()).gcount() > 0) {
        bytes.append(block.data(), stream.gcount());
        too_large = bytes.size() > max_bytes;
    }
    if (too_large) {
        throw InputError(fmt::format("{}: larger than the limit of {} MiB for this kind of file",
                                     file.string(), max_bytes >> 20));
    }
    if (stream.bad()) throw InputError(file.string() + ": reading it failed part of the way");
    return decode_text(bytes, file.string());
}

}  // namespace tomnn
