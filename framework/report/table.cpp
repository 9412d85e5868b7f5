#include "report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <numeric>
#include <span>

#include "tomnn/csv.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t terminal_columns = 100;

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

using Columns = std::vector<std::size_t>;

Columns widths_of(const Table& table) {
    Columns widths;
    std::ranges::transform(table.header, std::back_inserter(widths), width_of);
    for (const Cells& cells : table.rows) {
        for (std::size_t column = 0; column < cells.size(); ++column)
            widths[column] = std::max(widths[column], width_of(cells[column]));
    }
    return widths;
}

/// The columns in blocks that each start with the labels, and fit `room` if one column does.
std::vector<Columns> blocks_of(const Table& table, const Columns& widths, std::size_t room) {
    Columns labels(table.label_columns);
    std::iota(labels.begin(), labels.end(), 0);
    std::vector<Columns> blocks{labels};
    for (std::size_t column = table.label_columns; column < widths.size(); ++column) {
        std::size_t width = widths[column];
        for (const std::size_t other : blocks.back()) width += widths[other] + 2;
        if (width > room && blocks.back() != labels) blocks.push_back(labels);
        blocks.back().push_back(column);
    }
    return blocks;
}

/// Lines of at most `width` letters, broken at spaces where there are any.
Cells lines_of(std::string_view text, std::size_t width) {
    Cells lines;
    while (width_of(text) > width) {
        std::size_t end = width;
        while (width_of(text.substr(0, end + 1)) <= width) ++end;
        const std::size_t space = text.rfind(' ', end);
        const bool at_space = space != text.npos && space > text.find_first_not_of(' ');
        lines.emplace_back(text.substr(0, at_space ? space : end));
        text.remove_prefix(at_space ? space + 1 : end);
    }
    lines.emplace_back(text);
    return lines;
}

std::string text_row(const Table& table, const Cells& cells, const Columns& block,
                     const Columns& widths) {
    std::vector<Cells> parts;
    std::size_t height = 0;
    for (const std::size_t column : block) {
        const std::string cell = column < cells.size() ? printable(cells[column]) : "";
        height = std::max(height, parts.emplace_back(lines_of(cell, widths[column])).size());
    }
    std::string text;
    for (std::size_t at = 0; at < height; ++at) {
        std::string line;
        for (std::size_t place = 0; place < block.size(); ++place) {
            const std::string part = at < parts[place].size() ? parts[place][at] : "";
            const std::string padding(widths[block[place]] - width_of(part), ' ');
            line += (block[place] < table.label_columns ? part + padding : padding + part) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string as_text(const Table& table) {
    // The widest cells take several lines, until the labels leave room for any other column.
    Columns widths = widths_of(table);
    const auto is_too_wide = [&](const Columns& block) {
        std::size_t width = 0;
        for (const std::size_t column : block) width += widths[column] + 2;
        return width > terminal_columns + 2;
    };
    while (std::ranges::any_of(blocks_of(table, widths, terminal_columns), is_too_wide))
        --*std::ranges::max_element(widths);
    Cells paragraphs;
    for (const Columns& block : blocks_of(table, widths, terminal_columns)) {
        std::string& text = paragraphs.emplace_back(text_row(table, table.header, block, widths));
        for (const Cells& cells : table.rows) {
            const bool has_any =
                block.size() == table.label_columns ||
                std::ranges::any_of(std::span(block).subspan(table.label_columns),
                                    [&](std::size_t column) {
                                        return column < cells.size() && !cells[column].empty();
                                    });
            if (has_any) text += text_row(table, cells, block, widths);
        }
    }
    if (!table.note.empty()) paragraphs.push_back(wrapped(table.note));
    return fmt::format("{}{}", table.title.empty() ? "" : wrapped(printable(table.title)),
                       fmt::join(paragraphs, "\n"));
}

std::string as_markdown(const Table& table) {
    std::string text =
        table.title.empty() ? "" : fmt::format("**{}**\n\n", escape_markdown(table.title));
    text += fmt::format("| {} |\n|", joined(table.header, escape_markdown, " | "));
    for (std::size_t column = 0; column < table.header.size(); ++column) {
        text += column < table.label_columns ? "---|" : "--:|";
    }
    text += '\n';
    for (const Cells& cells : table.rows) {
        text += fmt::format("| {} |\n", joined(cells, escape_markdown, " | "));
    }
    return table.note.empty() ? text : fmt::format("{}\n{}\n", text, escape_markdown(table.note));
}

/// The row of Table::above, with a rule under each of its texts.
std::string latex_spans(const Table& table, const Columns& block) {
    Cells spans;
    std::string rules;
    for (std::size_t first = 0, end = 0; first < block.size(); first = end) {
        const std::string& text = table.above[block[first]];
        while (end < block.size() && table.above[block[end]] == text) ++end;
        spans.push_back(
            fmt::format("\\multicolumn{{{}}}{{c}}{{{}}}", end - first, escape_latex(text)));
        if (!text.empty()) rules += fmt::format("\\cline{{{}-{}}}", first + 1, end);
    }
    return fmt::format("{} \\\\\n{}\n", fmt::join(spans, " & "), rules);
}

std::string as_latex(const Table& table) {
    constexpr std::size_t room = 96;  // letters across a page, in a small size
    std::string text;
    for (const std::string& comment : {table.title, table.note}) {
        if (comment.empty()) continue;
        for (const std::string_view line : split_text(comment, '\n'))
            text += fmt::format("% {}\n", printable(line));
    }
    Cells tabulars;
    for (const Columns& block : blocks_of(table, widths_of(table), room)) {
        const auto row_of = [&](const Cells& cells, std::size_t row) {
            Cells shown;
            for (const std::size_t column : block) {
                const std::string cell = escape_latex(cells.at(column));
                shown.push_back(table.bold.contains({row, column}) ? "\\textbf{" + cell + "}"
                                                                   : cell);
            }
            return fmt::format("{}{} \\\\\n", cells[0].starts_with(' ') ? "\\quad" : "",
                               fmt::join(shown, " & "));
        };
        std::string& tabular = tabulars.emplace_back(fmt::format(
            "\\begin{{tabular}}{{{}{}}}\n\\hline\n{}{}\\hline\n",
            std::string(table.label_columns, 'l'),
            std::string(block.size() - table.label_columns, 'r'),
            table.above.empty() ? "" : latex_spans(table, block), row_of(table.header, SIZE_MAX)));
        for (std::size_t row = 0; row < table.rows.size(); ++row)
            tabular += row_of(table.rows[row], row);
        tabular += "\\hline\n\\end{tabular}\n";
    }
    return text + fmt::format("{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n{}}}\n",
                              fmt::join(tabulars, "\\par\\medskip\n"));
}

std::string as_html(const Table& table) {
    const auto line = [&](const Cells& cells, std::string_view tag, std::size_t row) {
        std::string html = cells[0].starts_with(' ') ? R"(<tr class="aside">)" : "<tr>";
        for (std::size_t column = 0; column < cells.size(); ++column) {
            const auto tone = table.tones.find({row, column});
            const std::string kind =
                tone == table.tones.end() ? "number" : "number " + tone->second;
            html +=
                fmt::format("<{0}{1}>{2}</{0}>", tag,
                            column < table.label_columns ? "" : fmt::format(R"( class="{}")", kind),
                            escape_xml(cells[column]));
        }
        return html + "</tr>\n";
    };
    std::string html =
        table.title.empty() ? "" : fmt::format("<h3>{}</h3>\n", escape_xml(table.title));
    html +=
        R"(<div class="scroll"><table><thead>)" + line(table.header, "th", SIZE_MAX) + "</thead>";
    for (std::size_t row = 0; row < table.rows.size(); ++row)
        html += line(table.rows[row], "td", row);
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

std::string wrapped(std::string_view text, std::string_view indent) {
    std::string lines;
    for (const std::string_view paragraph : split_text(text, '\n')) {
        lines += fmt::format(
            "{}\n", fmt::join(lines_of(printable(paragraph), terminal_columns - indent.size()),
                              "\n" + std::string(indent)));
    }
    return lines;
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
