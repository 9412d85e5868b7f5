#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tomnn::report {

/// Cells are plain text: each format escapes them, so none can become markup or a formula.
struct Table {
    std::vector<std::string> header;
    std::size_t label_columns = 1;  ///< these are set left, and the rest right
    std::vector<std::vector<std::string>> rows = {};
    std::string note = {};  ///< left out of CSV
};

/// `format` is "text", "markdown", "csv", "latex" or "html".
std::string render(const Table& table, const std::string& format);

std::string csv_line(const std::vector<std::string>& cells);
/// For HTML and SVG, in content and in attributes.
std::string escape_xml(std::string_view text);
/// Control characters, which a terminal would obey, become spaces.
std::string printable(std::string_view text);
/// In code points.
std::size_t width_of(std::string_view text);

}  // namespace tomnn::report
