#pragma once

// The pieces that every drawing is made of.

#include <string>
#include <string_view>
#include <vector>

namespace tomnn::report {

/// The inside of an <svg> of that size.
struct Drawing {
    double width, height;
    std::string content;
    std::string description;

    std::string svg() const;
};

/// A file that stands alone: a title, a legend and the panels in rows.
std::string compose(const std::string& title, const std::vector<Drawing>& legend,
                    const std::vector<Drawing>& panels);

inline constexpr const char* ink = "#222222";
inline constexpr const char* shade = "#E2E2E2";
inline constexpr double letter_width = 7.3;  ///< a generous mean, at the font size of 12

double width_in_pixels(std::string_view text);
std::string shortened(const std::string& text, std::size_t letters);
std::string text_at(double x, double y, std::string_view text, std::string_view anchor = "middle",
                    std::string_view more = "");
/// Read from below, and ending at that point.
std::string upright_text(double x, double y, std::string_view text,
                         std::string_view anchor = "end");
std::string line(double x1, double y1, double x2, double y2, std::string_view colour,
                 std::string_view more = "");
/// In bold, across `width`, in the middle or at the left. It moves `top` to below itself.
std::string heading(const std::string& title, double width, double& top, bool centred = true);

}  // namespace tomnn::report
