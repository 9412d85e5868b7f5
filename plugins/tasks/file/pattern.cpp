#include "pattern.hpp"

#include <fmt/format.h>
#include <unicode/regex.h>

#include <algorithm>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {

struct Pattern::Compiled {
    std::unique_ptr<icu::RegexMatcher> matcher;
    icu::UnicodeString text;
    UErrorCode status = U_ZERO_ERROR;

    void start(std::string_view utf8) {
        text = icu::UnicodeString::fromUTF8(utf8);
        matcher->reset(text);
    }
    std::string group(int number) {
        std::string utf8;
        return matcher->group(number, status).toUTF8String(utf8);
    }
    void require_success(const std::string& place) {
        if (U_SUCCESS(std::exchange(status, U_ZERO_ERROR)) != 0) return;
        throw tomnn::InputError(place +
                                ": the pattern takes too long on this text; make it simpler");
    }
};

Pattern::Pattern(const std::string& pattern) : compiled_(std::make_shared<Compiled>()) {
    // ICU's names have only letters and digits, so each group gets its number as a name.
    std::string own;
    for (std::string_view rest = pattern; !rest.empty();) {
        const std::size_t start = rest.starts_with("(?P<") ? 4 : 3, end = rest.find('>');
        const bool named =
            (start == 4 || rest.starts_with("(?<")) && end != rest.npos && end > start &&
            std::ranges::all_of(rest.substr(start, end - start), tomnn::is_word_byte);
        const std::size_t length =
            named ? end + 1 : std::min<std::size_t>(rest[0] == '\\' ? 2 : 1, rest.size());
        own += named ? fmt::format("(?<g{}>", names_.size()) : std::string(rest.substr(0, length));
        if (named) names_.emplace_back(rest.substr(start, end - start));
        rest.remove_prefix(length);
    }
    constexpr int most_steps = 2000;  // of ICU's, which are about a millisecond each
    auto& [matcher, text, status] = *compiled_;
    matcher = std::make_unique<icu::RegexMatcher>(icu::UnicodeString::fromUTF8(own), 0, status);
    if (U_FAILURE(status) != 0) throw std::invalid_argument(u_errorName(status));
    matcher->setTimeLimit(most_steps, status);
    matcher->setStackLimit(1 << 28, status);
}

std::optional<std::vector<std::string>> Pattern::fields_in(std::string_view text,
                                                           const std::string& place) const {
    compiled_->start(text);
    const bool matches = compiled_->matcher->matches(compiled_->status) != 0;
    compiled_->require_success(place);
    if (!matches) return std::nullopt;
    std::vector<std::string> fields;
    while (fields.size() < names_.size()) {
        fields.push_back(compiled_->group(compiled_->matcher->pattern().groupNumberFromName(
            fmt::format("g{}", fields.size()).c_str(), -1, compiled_->status)));
    }
    return fields;
}

std::optional<std::string> Pattern::last_in(std::string_view text, const std::string& place) const {
    compiled_->start(text);
    std::optional<std::string> found;
    while (compiled_->matcher->find(compiled_->status) != 0) {
        std::string part = compiled_->group(std::min(compiled_->matcher->groupCount(), 1));
        if (!part.empty()) found = std::move(part);
    }
    compiled_->require_success(place);
    return found;
}

}  // namespace data_file
