#include "record_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

const Json* member_of(const Json& value, const std::string& name, const std::string& place) {
    if (value.is_array()) {
        std::size_t at = value.size();
        const bool whole = std::from_chars(name.data(), name.data() + name.size(), at).ptr ==
                           name.data() + name.size();
        return whole && at < value.size() ? &value[at] : nullptr;
    }
    if (!value.is_object()) return nullptr;
    if (const auto exact = value.find(name); exact != value.end()) return &*exact;
    const Json* found = nullptr;
    for (auto field = value.begin(); field != value.end(); ++field) {
        if (!same_name(field.key(), name)) continue;
        if (found != nullptr && !place.empty())
            throw tomnn::InputError(
                fmt::format("{}: two fields are called '{}'; rename one", place, name));
        found = &*field;
    }
    return found;
}

}  // namespace

bool same_name(std::string_view left, std::string_view right) {
    return tomnn::case_folded(tomnn::trim(left)) == tomnn::case_folded(tomnn::trim(right));
}

bool has_field(const Json& record, const std::string& name) {
    return record.is_object() && field_of(record, name, "").has_value();
}

std::optional<Json> field_of(const Json& record, const std::string& path,
                             const std::string& place) {
    if (const Json* whole = member_of(record, path, place))
        return std::optional<Json>(std::in_place, *whole);
    for (std::size_t dot = path.find('.'); dot != path.npos; dot = path.find('.', dot + 1)) {
        const Json* outer = member_of(record, path.substr(0, dot), place);
        if (outer == nullptr) continue;
        if (outer->is_null()) return std::optional<Json>(std::in_place);
        return field_of(*outer, path.substr(dot + 1), place);
    }
    if (!record.is_array() || record.empty() || !record[0].is_object()) return std::nullopt;
    std::optional<Json> all(std::in_place, Json::array());
    for (const Json& item : record) {
        std::optional<Json> own = field_of(item, path, place);
        if (!own) return std::nullopt;
        all->push_back(std::move(*own));
    }
    return all;
}

std::optional<Json> rows_of_columns(const Json& columns) {
    if (!columns.is_object() || columns.empty()) return std::nullopt;
    const Json& first = columns.front();
    const auto is_like_first = [&](const Json& column) {
        return column.type() == first.type() && column.size() == first.size();
    };
    if (!first.is_structured() || !std::ranges::all_of(columns, is_like_first)) return std::nullopt;
    std::optional<Json> rows(std::in_place, Json::array_t(first.size(), Json::object()));
    std::unordered_map<std::string, std::size_t> places;
    for (const auto& row : first.items()) places.emplace(row.key(), places.size());
    for (const auto& [name, column] : columns.items()) {
        for (const auto& [row, value] : column.items()) {
            if (!places.contains(row)) return std::nullopt;
            (*rows)[places.at(row)].get_ref<Json::object_t&>().emplace_back(name, value);
        }
    }
    return rows;
}

std::optional<std::vector<Json>> questions_in(const Json& record, const std::string& path) {
    const std::size_t dot = member_of(record, path, "") != nullptr ? path.npos : path.find('.');
    const Json* inner = record.is_object() ? member_of(record, path.substr(0, dot), "") : nullptr;
    if (inner == nullptr) return std::nullopt;
    Json list = inner->is_array() ? *inner : Json::array({*inner});
    if (inner->is_null()) list.clear();
    if (inner->is_object() && dot == path.npos) {
        if (std::ranges::all_of(*inner, &Json::is_object))
            list = *inner;  // keyed by id
        else if (auto rows = rows_of_columns(*inner))
            list = std::move(*rows);
    }
    Json around = Json::object();
    for (const auto& [name, value] : record.items())
        around[name] = &value == inner ? Json() : value;
    std::vector<Json> questions;
    for (const Json& item : list) {
        if (!item.is_object()) return std::nullopt;
        Json merged = around;
        for (const auto& [name, value] : record.items()) {
            if (&value == inner) merged[name] = item;
        }
        merged.update(item);
        auto deeper = dot == path.npos ? std::optional(std::vector<Json>(1, merged))
                                       : questions_in(merged, path.substr(dot + 1));
        if (!deeper) return std::nullopt;
        std::ranges::move(*deeper, std::back_inserter(questions));
    }
    return questions;
}

}  // namespace data_file
