#pragma once

// The messages of a chat, as OpenAI's API and ShareGPT write them.

#include <algorithm>
#include <optional>

#include "json_text.hpp"

namespace data_file {

struct Message {
    std::string role;
    Json content = {};  ///< text, or a list of texts

    /// Whether it is part of the question.
    bool is_asked() const {
        return role == "user" || role == "system" || role == "human" || role == "developer";
    }
};

inline std::optional<Message> message_in(const Json& value) {
    for (const auto& [role, content] : {std::pair("role", "content"), std::pair("from", "value")}) {
        if (!value.contains(role) || !value.contains(content) || !value[role].is_string()) continue;
        Message message{value[role]};
        message.content = value[content];
        if (!message.content.is_array()) return message;
        for (Json& part : message.content) {
            if (part.contains("text")) part = Json(part["text"]);
        }
        return message;
    }
    return std::nullopt;
}

inline bool is_chat(const Json& value) {
    return value.is_array() && !value.empty() && std::ranges::all_of(value, [](const Json& item) {
               return message_in(item).has_value();
           });
}

}  // namespace data_file
