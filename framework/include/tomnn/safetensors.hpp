#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tomnn {

/// A tensor in memory that somebody else owns.
struct TensorBytes {
    std::string type;  ///< as the format names it: "F32", "I64", "U8", ...
    std::vector<std::int64_t> shape;
    std::string_view bytes;
};

struct Safetensors {
    std::map<std::string, TensorBytes> tensors;
    std::map<std::string, std::string> metadata;
    bool verified = false;  ///< whether the file that was parsed had a checksum
};

/// Hands the file to `write` piece by piece. A checksum of all of it joins the metadata.
void write_safetensors(const Safetensors& content,
                       const std::function<void(std::string_view)>& write);

enum class Checksum : std::uint8_t { required, optional };

/// The tensors point into `bytes`. A file that is cut short or altered is an InputError that names
/// `source`. Files that other programs write have no checksum.
Safetensors parse_safetensors(std::string_view bytes, const std::string& source,
                              Checksum checksum = Checksum::required);

}  // namespace tomnn
