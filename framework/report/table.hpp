#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tomnn::report {

/// Cells are plain text: each format escapes them, so none can become markup or a formula.
struct Table {
    std::vector<std::string> header;
    std::size_t label_columns = 1;  ///< these are set left, and the rest right
    std::vector<std::vector<std::string>> rows = {};
    std::string note = {};  ///< left out of CSV, as are these:
    std::string title = {};
    /// For LaTeX: what stands above each column, shared by neighbours, and the cells in bold.
    std::vector<std::string> above = {};
    std::set<std::pair<std::size_t, std::size_t>> bold = {};
    /// For HTML: by row and column, a class of page.css.
    std::map<std::pair<std::size_t, std::size_t>, std::string> tones = {};
};

/// `format` is "text", "markdown", "csv", "latex" or "html". In text and LaTeX, columns that do not
/// fit go on below, each time after the labels.
std::string render(const Table& table, const std::string& format);

/// Broken into lines for a terminal. Each line after the first of a paragraph starts with `indent`.
std::string wrapped(std::string_view text, std::string_view indent = "");

std::string csv_line(const std::vector<std::string>& cells);
/// For HTML and SVG, in content and in attributes.
std::string escape_xml(std::string_view text);
/// Control characters, which a terminal would obey, become spaces.
std::string printable(std::string_view text);
/// In code points.
std::size_t width_of(std::string_view text);

}  // namespace tomnn::report
