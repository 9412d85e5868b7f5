#include "system/json.hpp"

namespace tomnn::host {
namespace {

template <std::size_t Type = 0>
Value value_of_type(std::size_t type, const Json& json) {
    if constexpr (Type + 1 < std::variant_size_v<Value>) {
        if (type != Type) return value_of_type<Type + 1>(type, json);
    }
    return json.get<std::variant_alternative_t<Type, Value>>();
}

}  // namespace

std::string dump(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const Value& value) {
    return std::visit([](const auto& held) { return Json(held); }, value);
}

Value value_from_json(std::size_t type, const Json& json) { return value_of_type(type, json); }

Json json_of(const Tags& tags) {
    Json object = Json::object();
    for (const auto& tag : tags) {
        std::visit([&](const auto& held) { object[tag.first] = held; }, tag.second);
    }
    return object;
}

Json read_json(const std::filesystem::path& file) {
    Json json = Json::parse(MappedFile(file).bytes(), nullptr, false);
    if (!json.is_object())
        throw DamagedFile(file.string() + " is damaged: it is not a JSON object");
    return json;
}

Json read_json_or_empty(const std::filesystem::path& file) {
    if (!fs::is_regular_file(file)) return Json::object();
    Json json = Json::parse(MappedFile(file).bytes(), nullptr, false);
    return json.is_object() ? json : Json::object();
}

void write_json(const std::filesystem::path& file, const Json& json, int indent, Sync sync) {
    write_file(file, dump(json, indent) + "\n", sync);
}

}  // namespace tomnn::host
