// The wheel's libicudata. ICU's own is 33 MB of locales and code pages. tomnn uses only the Unicode
// encodings, NFC, case folding and character properties, whose tables are in libicuuc.

#include <unicode/udata.h>

#include <array>
#include <cstdint>

struct alignas(16) EmptyPackage {
    std::uint16_t header_size = 32;
    std::array<std::uint8_t, 2> magic{0xda, 0x27};
    UDataInfo info{.size = sizeof(UDataInfo),
                   .reservedWord = 0,
                   .isBigEndian = U_IS_BIG_ENDIAN,
                   .charsetFamily = U_CHARSET_FAMILY,
                   .sizeofUChar = U_SIZEOF_UCHAR,
                   .reservedByte = 0,
                   .dataFormat = {'T', 'o', 'C', 'P'},
                   .formatVersion = {1},
                   .dataVersion = {}};
    std::array<std::uint32_t, 10> padding_and_no_entries{};
};

extern "C" [[gnu::visibility("default")]] constexpr EmptyPackage U_ICUDATA_ENTRY_POINT{};
