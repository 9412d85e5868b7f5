#include "model/tensor_file.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "store/folder.hpp"
#include "tomnn/safetensors.hpp"

namespace tomnn::host {
namespace {

const std::string text_prefix = "text:";

std::string type_name(const Tensor& tensor) {
    static const std::map<at::ScalarType, std::string> names{
        {at::kFloat, "F32"}, {at::kDouble, "F64"}, {at::kHalf, "F16"},  {at::kBFloat16, "BF16"},
        {at::kLong, "I64"},  {at::kInt, "I32"},    {at::kShort, "I16"}, {at::kChar, "I8"},
        {at::kByte, "U8"},   {at::kBool, "BOOL"}};
    const auto found = names.find(tensor.scalar_type());
    if (found == names.end()) {
        throw std::runtime_error(fmt::format("a tensor of type {} cannot be stored",
                                             c10::toString(tensor.scalar_type())));
    }
    return found->second;
}

void fill_from(Safetensors& content, const fs::path& file, const NamedTensors& tensors) {
    check_format(std::strtoll(content.metadata["tomnn_format"].c_str(), nullptr, 10), file);
    for (const auto& [name, tensor] : tensors) {
        const auto stored = content.tensors.find(name);
        if (stored == content.tensors.end() || stored->second.shape != tensor.sizes().vec() ||
            stored->second.type != type_name(tensor)) {
            throw InputError(
                fmt::format("{} has no tensor {} of the shape that the model has; use the version "
                            "of the plugin that wrote it",
                            file.string(), name));
        }
    }
    const at::NoGradGuard no_gradient;
    for (const auto& [name, tensor] : tensors) {
        auto* bytes = const_cast<char*>(content.tensors[name].bytes.data());  // only read
        tensor.copy_(at::from_blob(bytes, tensor.sizes(), at::dtype(tensor.scalar_type())));
    }
}

}  // namespace

void save_tensors(const fs::path& file, const NamedTensors& tensors, const Texts& texts) {
    Safetensors content;
    // As tensors, because readers of the format refuse a header of over 100 MB.
    for (const auto& [name, text] : texts)
        content.tensors[text_prefix + name] = {"U8", {std::ssize(text)}, text};
    content.metadata["format"] = "pt";  // what transformers expects of the key
    content.metadata["tomnn_format"] = std::to_string(folder_format);
    std::vector<Tensor> on_host;
    for (const auto& [name, tensor] : tensors) {
        const Tensor& plain = on_host.emplace_back(tensor.detach().cpu().contiguous());
        content.tensors[name] = {
            type_name(plain),
            plain.sizes().vec(),
            {static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()}};
    }
    AtomicFile target(file);
    write_safetensors(content, [&](std::string_view piece) { target.write(piece); });
    target.commit();
}

Texts load_tensors(const fs::path& file, const NamedTensors& tensors) {
    const MappedFile mapped(file);
    Safetensors content;
    try {
        content = parse_safetensors(mapped.bytes(), file.string());
    } catch (const InputError& error) {
        throw DamagedFile(error.what());
    }
    fill_from(content, file, tensors);
    Texts texts;
    for (const auto& [name, stored] : content.tensors) {
        if (name.starts_with(text_prefix)) texts[name.substr(text_prefix.size())] = stored.bytes;
    }
    return texts;
}

void load_weights(const fs::path& file, const NamedTensors& tensors, const Listener& listener) {
    const MappedFile mapped(file);
    Safetensors content;
    try {
        content = parse_safetensors(mapped.bytes(), file.string(), Checksum::optional);
    } catch (const InputError& error) {
        throw DamagedFile(fmt::format(
            "{}{}. A copy saved by another program must leave out the metadata \"checksum\"",
            error.what(), rebuild_advice));
    }
    NamedTensors as_stored;
    for (const auto& [name, tensor] : tensors)
        as_stored[content.tensors.contains(text_prefix + "state") ? weight_prefix + name : name] =
            tensor;
    fill_from(content, file, as_stored);
    if (content.verified) return;
    listener.warn(file.string() +
                  " has no checksum, so another program has saved it; it is loaded unchecked");
}

}  // namespace tomnn::host
