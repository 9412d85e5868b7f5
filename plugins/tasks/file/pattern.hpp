#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace data_file {

/// A regular expression of ICU, in which groups are named as in Perl or in Python. A match that
/// takes too long is an InputError that starts with `place`.
class Pattern {
  public:
    /// An std::invalid_argument says what is wrong with it.
    explicit Pattern(const std::string& pattern);

    const std::vector<std::string>& names() const { return names_; }
    /// If it matches all of `text`: what each named group holds.
    std::optional<std::vector<std::string>> fields_in(std::string_view text,
                                                      const std::string& place) const;
    /// Of its last match in `text`: the first group or, if it has none, all.
    std::optional<std::string> last_in(std::string_view text, const std::string& place) const;

  private:
    struct Compiled;
    std::shared_ptr<Compiled> compiled_;
    std::vector<std::string> names_;
};

}  // namespace data_file
