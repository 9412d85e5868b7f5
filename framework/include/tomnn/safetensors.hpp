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
};

/// Hands the file to `write` piece by piece. A checksum of all of it joins the metadata.
void write_safetensors(const Safetensors& content,
                       const std::function<void(std::string_view)>& write);

/// The tensors point into `bytes`. A file that is cut short, altered or without our checksum is
/// an InputError that names `source`.
Safetensors parse_safetensors(std::string_view bytes, const std::string& source);
/// The same, but a file with no checksum at all, as other programs write them, is taken too, and
/// `verified` tells which it was. Since API 1.1.
Safetensors parse_foreign_safetensors(std::string_view bytes, const std::string& source,
                                      bool& verified);

}  // namespace tomnn
