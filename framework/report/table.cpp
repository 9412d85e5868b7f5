#include "report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "tomnn/csv.hpp"

namespace tomnn::report {
namespace {

using Cells = std::vector<std::string>;

bool is_control(char byte) { return (byte >= 0 && byte < ' ') || byte == 0x7f; }

std::string substituted(std::string_view text, const std::map<char, std::string_view>& spellings) {
    std::string result;
    for (const char& byte : text) {
        const auto found = spellings.find(byte);
        result += found != spellings.end() ? found->second : std::string_view(&byte, 1);
    }
    return result;
}

std::string escape_markdown(std::string_view text) {
    static const std::map<char, std::string_view> spellings{
        {'\\', "\\\\"}, {'|', "\\|"}, {'*', "\\*"}, {'_', "\\_"},  {'`', "\\`"},  {'[', "\\["},
        {']', "\\]"},   {'$', "\\$"}, {'~', "\\~"}, {'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}};
    return substituted(printable(text), spellings);
}

std::string escape_latex(std::string_view text) {
    // The braces keep "[" and "*" from being read as arguments of the "\\" before them.
    static const std::map<char, std::string_view> spellings{{'\\', "\\textbackslash{}"},
                                                            {'{', "\\{"},
                                                            {'}', "\\}"},
                                                            {'_', "\\_"},
                                                            {'%', "\\%"},
                                                            {'&', "\\&"},
                                                            {'#', "\\#"},
                                                            {'$', "\\$"},
                                                            {'~', "\\textasciitilde{}"},
                                                            {'^', "\\textasciicircum{}"},
                                                            {'<', "\\textless{}"},
                                                            {'>', "\\textgreater{}"},
                                                            {'|', "\\textbar{}"},
                                                            {'[', "{[}"},
                                                            {']', "{]}"},
                                                            {'*', "{*}"}};
    return boost::replace_all_copy(substituted(printable(text), spellings), "±", "$\\pm$");
}

template <class Escape>
std::string joined(const Cells& cells, const Escape& escape, std::string_view separator) {
    Cells escaped;
    std::ranges::transform(cells, std::back_inserter(escaped), escape);
    return fmt::to_string(fmt::join(escaped, separator));
}

std::string as_text(const Table& table) {
    std::vector<Cells> lines{table.header};
    lines.insert(lines.end(), table.rows.begin(), table.rows.end());
    std::vector<std::size_t> widths(table.header.size());
    for (const Cells& cells : lines) {
        for (std::size_t column = 0; column < cells.size(); ++column) {
            widths[column] = std::max(widths[column], width_of(cells[column]));
        }
    }
    std::string text;
    for (const Cells& cells : lines) {
        std::string line;
        for (std::size_t column = 0; column < cells.size(); ++column) {
            const std::string padding(widths[column] - width_of(cells[column]), ' ');
            line += (column < table.label_columns ? printable(cells[column]) + padding
                                                  : padding + printable(cells[column])) +
                    "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return table.note.empty() ? text : fmt::format("{}\n{}\n", text, table.note);
}

std::string as_markdown(const Table& table) {
    std::string text = fmt::format("| {} |\n|", joined(table.header, escape_markdown, " | "));
    for (std::size_t column = 0; column < table.header.size(); ++column) {
        text += column < table.label_columns ? "---|" : "--:|";
    }
    text += '\n';
    for (const Cells& cells : table.rows) {
        text += fmt::format("| {} |\n", joined(cells, escape_markdown, " | "));
    }
    return table.note.empty() ? text : fmt::format("{}\n{}\n", text, escape_markdown(table.note));
}

std::string as_latex(const Table& table) {
    std::string text = table.note.empty() ? "" : fmt::format("% {}\n", printable(table.note));
    text += fmt::format("\\begin{{tabular}}{{{}{}}}\n\\hline\n{} \\\\\n\\hline\n",
                        std::string(table.label_columns, 'l'),
                        std::string(table.header.size() - table.label_columns, 'r'),
                        joined(table.header, escape_latex, " & "));
    for (const Cells& cells : table.rows) {
        text += (cells[0].starts_with(' ') ? "\\quad" : "") + joined(cells, escape_latex, " & ") +
                " \\\\\n";
    }
    return text + "\\hline\n\\end{tabular}\n";
}

std::string as_html(const Table& table) {
    const auto line = [&](const Cells& cells, std::string_view tag) {
        std::string html = cells[0].starts_with(' ') ? R"(<tr class="aside">)" : "<tr>";
        for (std::size_t column = 0; column < cells.size(); ++column) {
            html += fmt::format("<{0}{1}>{2}</{0}>", tag,
                                column < table.label_columns ? "" : R"( class="number")",
                                escape_xml(cells[column]));
        }
        return html + "</tr>\n";
    };
    std::string html = R"(<div class="scroll"><table>)" + line(table.header, "th");
    for (const Cells& cells : table.rows) html += line(cells, "td");
    return fmt::format("{}</table></div>\n<p class=\"note\">{}</p>\n", html,
                       escape_xml(table.note));
}

}  // namespace

std::string render(const Table& table, const std::string& format) {
    if (format == "markdown") return as_markdown(table);
    if (format == "latex") return as_latex(table);
    if (format == "html") return as_html(table);
    if (format != "csv") return as_text(table);
    std::string text = csv_line(table.header);
    for (const Cells& cells : table.rows) text += csv_line(cells);
    return text;
}

std::string csv_line(const Cells& cells) { return joined(cells, csv_field, ",") + "\n"; }

std::string escape_xml(std::string_view text) {
    static const std::map<char, std::string_view> spellings{
        {'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'"', "&quot;"}, {'\'', "&#39;"}};
    std::string escaped = substituted(text, spellings);
    std::ranges::replace_if(
        escaped, [](char byte) { return byte != '\n' && is_control(byte); }, ' ');
    return escaped;
}

std::string printable(std::string_view text) {
    std::string plain(text);
    std::ranges::replace_if(plain, is_control, ' ');
    return plain;
}

std::size_t width_of(std::string_view text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace tomnn::report
