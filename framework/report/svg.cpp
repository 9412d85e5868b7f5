#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/table.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

std::vector<std::string> wrapped(const std::string& text, std::size_t letters) {
    std::vector<std::string> lines(1);
    for (const std::string_view word : split_text(text, ' ')) {
        if (!lines.back().empty() && width_of(lines.back()) + 1 + width_of(word) > letters) {
            lines.emplace_back();
        }
        lines.back()
            .append(lines.back().empty() ? "" : " ")
            .append(shortened(std::string(word), letters));
    }
    return lines;
}

}  // namespace

double width_in_pixels(std::string_view text) {
    return letter_width * static_cast<double>(width_of(text));
}

std::string text_at(double x, double y, std::string_view text, std::string_view anchor,
                    std::string_view more) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor,
                       more, escape_xml(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour,
                 std::string_view more) {
    return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"{}/>)", x1, y1, x2, y2,
                       colour, more);
}

std::string shortened(const std::string& text, std::size_t letters) {
    return width_of(text) <= letters ? text : fmt::format("{:.{}}…", text, letters - 1);
}

std::string upright_text(double x, double y, std::string_view text, std::string_view anchor) {
    return text_at(-y, x, text, anchor, R"svg( transform="rotate(-90)")svg");
}

std::string heading(const std::string& title, double width, double& top, bool centred) {
    std::string svg;
    if (title.empty()) return svg;
    for (const std::string& part : wrapped(title, static_cast<std::size_t>(width / 8.2))) {
        svg += text_at(centred ? width / 2 : 4, (top += 15) - 9, part, centred ? "middle" : "start",
                       R"( font-weight="bold")");
    }
    return svg;
}

std::string Drawing::svg() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" height="{1:.0f}" role="img" )"
        R"(aria-label="{2}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{3}">{4}</svg>)",
        width, height, escape_xml(description), ink, content);
}

std::string compose(const std::string& title, const std::vector<Drawing>& legend,
                    const std::vector<Drawing>& panels) {
    double natural = 0;
    for (const Drawing& panel : panels) natural += panel.width + 4;
    double width = std::clamp(natural + 4, 372.0, 1152.0);
    for (const auto* drawings : {&legend, &panels}) {
        for (const Drawing& drawing : *drawings) width = std::max(width, drawing.width + 8);
    }
    std::string svg = R"(<rect width="100%" height="100%" fill="white"/>)";
    double y = 6;
    for (const std::string& part : wrapped(title, static_cast<std::size_t>(width / 9))) {
        svg += text_at(8, y += 18, part, "start", R"( font-size="15" font-weight="bold")");
    }
    for (const auto* drawings : {&legend, &panels}) {
        double x = 4;
        double row_height = 0;
        y += 6;
        for (const Drawing& drawing : *drawings) {
            if (x > 4 && x + drawing.width > width) {
                x = 4;
                y += std::exchange(row_height, 0) + 4;
            }
            svg += fmt::format(R"svg(<g transform="translate({:.0f} {:.0f})">{}</g>)svg", x, y,
                               drawing.content);
            x += drawing.width + 4;
            row_height = std::max(row_height, drawing.height);
        }
        y += row_height;
    }
    return Drawing{width, y + 6, svg, title}.svg() + "\n";
}

}  // namespace tomnn::report
