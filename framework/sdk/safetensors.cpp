#include "tomnn/safetensors.hpp"

#include <fmt/format.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "tomnn/error.hpp"

namespace tomnn {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

// The checksum is XXH3 of the file with the checksum's own 16 digits as zeros.
constexpr std::string_view checksum_key = R"("checksum":")";
constexpr std::string_view blank_checksum = "0000000000000000";

std::string checksum_of(const std::vector<std::string_view>& pieces) {
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
    for (const std::string_view piece : pieces) {
        XXH3_64bits_update(&state, piece.data(), piece.size());
    }
    return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

std::int64_t element_bytes(const std::string& type) {
    static const std::map<std::string, int> sizes{{"F64", 8}, {"I64", 8},  {"F32", 4}, {"I32", 4},
                                                  {"F16", 2}, {"BF16", 2}, {"I16", 2}, {"I8", 1},
                                                  {"U8", 1},  {"BOOL", 1}};
    const auto found = sizes.find(type);
    if (found == sizes.end()) throw std::runtime_error("unknown tensor type " + type);
    return found->second;
}

TensorBytes parse_tensor(const nlohmann::json& entry, std::string_view data) {
    TensorBytes tensor{entry.at("dtype"), entry.at("shape"), {}};
    const std::size_t begin = entry.at("data_offsets").at(0);
    const std::size_t end = entry.at("data_offsets").at(1);
    std::int64_t size = element_bytes(tensor.type);
    for (const std::int64_t extent : tensor.shape) {
        if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) {
            throw std::runtime_error("a tensor has an impossible shape");
        }
    }
    if (begin > end || end > data.size() || std::cmp_not_equal(end - begin, size)) {
        throw std::runtime_error("a tensor lies outside the file, which may be cut short");
    }
    tensor.bytes = data.substr(begin, end - begin);
    return tensor;
}

Safetensors parse(std::string_view bytes, Checksum checksum) {
    std::uint64_t length = 0;
    if (bytes.size() >= sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
    if (length == 0 || length > bytes.size() - sizeof length) {
        throw std::runtime_error("its header is cut short");
    }
    const std::string_view header = bytes.substr(sizeof length, length);
    const auto shallow = [](int depth, auto /*event*/, const auto& /*value*/) {
        if (depth > 4) throw std::runtime_error("its header nests too deeply");
        return true;
    };
    const auto entries = nlohmann::json::parse(header, shallow);
    Safetensors content;
    for (const auto& [name, entry] : entries.items()) {
        if (name == "__metadata__") {
            content.metadata = entry;
        } else {
            content.tensors[name] = parse_tensor(entry, bytes.substr(sizeof length + length));
        }
    }
    content.verified = content.metadata.erase("checksum") > 0;
    if (!content.verified && checksum == Checksum::optional) return content;
    if (!content.verified) throw std::runtime_error("it has no checksum");
    const std::size_t key = header.find(checksum_key);
    const std::size_t digits = sizeof length + key + checksum_key.size();
    if (key == std::string_view::npos || digits + blank_checksum.size() > bytes.size() ||
        bytes.substr(digits, blank_checksum.size()) !=
            checksum_of({bytes.substr(0, digits), blank_checksum,
                         bytes.substr(digits + blank_checksum.size())})) {
        throw std::runtime_error("its checksum does not match");
    }
    return content;
}

}  // namespace

void write_safetensors(const Safetensors& content,
                       const std::function<void(std::string_view)>& write) {
    // Wider elements come first, so that every tensor is aligned.
    std::vector<std::pair<std::string, TensorBytes>> tensors(content.tensors.begin(),
                                                             content.tensors.end());
    std::ranges::stable_sort(tensors, std::greater(),
                             [](const auto& entry) { return element_bytes(entry.second.type); });
    nlohmann::json entries{{"__metadata__", content.metadata}};
    entries["__metadata__"]["checksum"] = blank_checksum;
    std::vector<std::string_view> pieces(1);
    std::size_t offset = 0;
    for (const auto& [name, tensor] : tensors) {
        entries[name] = {{"dtype", tensor.type},
                         {"shape", tensor.shape},
                         {"data_offsets", {offset, offset + tensor.bytes.size()}}};
        offset += tensor.bytes.size();
        pieces.push_back(tensor.bytes);
    }
    std::string header = entries.dump();
    header.append((8 - header.size() % 8) % 8, ' ');
    const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{header.size()});
    header.insert(0, length.data(), length.size());
    pieces[0] = header;
    std::ranges::copy(checksum_of(pieces),
                      header.data() + header.find(checksum_key) + checksum_key.size());
    for (const std::string_view piece : pieces) write(piece);
}

Safetensors parse_safetensors(std::string_view bytes, const std::string& source,
                              Checksum checksum) {
    try {
        return parse(bytes, checksum);
    } catch (const nlohmann::json::exception&) {
        throw InputError(source + " is damaged: its header is not that of a safetensors file");
    } catch (const std::runtime_error& error) {
        throw InputError(fmt::format("{} is damaged: {}", source, error.what()));
    }
}

}  // namespace tomnn
