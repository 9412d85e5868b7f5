// Turns files as people save them into UTF-8.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn {
namespace {

namespace utf = boost::locale::utf;
using namespace std::string_view_literals;

struct Encoding {
    std::string_view mark;
    std::size_t unit_bytes;
    bool big_endian;
};

Encoding detect(std::string_view bytes) {
    constexpr std::array<Encoding, 5> marked{{{"\xff\xfe\0\0"sv, 4, false},
                                              {"\0\0\xfe\xff"sv, 4, true},
                                              {"\xff\xfe", 2, false},
                                              {"\xfe\xff", 2, true},
                                              {"\xef\xbb\xbf", 1, false}}};
    for (const Encoding& encoding : marked) {
        if (bytes.starts_with(encoding.mark)) return encoding;
    }
    // UTF-8 text holds no zero byte, while UTF-16 has one in every ASCII character.
    const std::string_view start = bytes.substr(0, 512);
    std::array<std::size_t, 2> zeros{};
    for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == 0 ? 1 : 0;
    const std::size_t most = std::max(zeros[0], zeros[1]);
    if (bytes.size() % 2 == 0 && most * 8 > start.size()) return {"", 2, zeros[0] > zeros[1]};
    return {"", 1, false};
}

template <class Unit>
std::basic_string<Unit> units_of(std::string_view bytes, bool big_endian) {
    std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
    for (std::size_t at = 0; at < units.size() * sizeof(Unit); ++at) {
        const std::size_t place = at % sizeof(Unit);
        const std::size_t shift = 8 * (big_endian ? sizeof(Unit) - 1 - place : place);
        units[at / sizeof(Unit)] |= static_cast<Unit>(static_cast<unsigned char>(bytes[at]))
                                    << shift;
    }
    return units;
}

template <class Unit>
std::string transcode(std::basic_string_view<Unit> units, const std::string& source) {
    std::string text;
    text.reserve(units.size());
    utf::code_point before = 0;
    for (auto at = units.begin(); at != units.end();) {
        const utf::code_point point = utf::utf_traits<Unit>::decode(at, units.end());
        if (point == utf::illegal || point == utf::incomplete || point == 0) {
            throw InputError(fmt::format("{}:{}: this is not valid UTF-{} text; save it as UTF-8",
                                         source, std::ranges::count(text, '\n') + 1,
                                         8 * sizeof(Unit)));
        }
        // Files that were joined together carry a byte-order mark at the start of a line.
        const bool stray_mark = point == 0xfeff && (text.empty() || text.back() == '\n');
        if (point == '\r') {
            text += '\n';
        } else if (!stray_mark && (point != '\n' || before != '\r')) {
            utf::utf_traits<char>::encode(point, std::back_inserter(text));
        }
        before = point;
    }
    return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& source) {
    const Encoding encoding = detect(bytes);
    bytes.remove_prefix(encoding.mark.size());
    if (bytes.size() % encoding.unit_bytes != 0) {
        throw InputError(fmt::format("{}: this UTF-{} file ends in the middle of a character",
                                     source, 8 * encoding.unit_bytes));
    }
    if (encoding.unit_bytes == 1) return transcode<char>(bytes, source);
    if (encoding.unit_bytes == 2) {
        return transcode<char16_t>(units_of<char16_t>(bytes, encoding.big_endian), source);
    }
    return transcode<char32_t>(units_of<char32_t>(bytes, encoding.big_endian), source);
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
