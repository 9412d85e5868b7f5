#pragma once

// Figures as files. The page's own scripts draw them, in QuickJS.

#include <boost/core/noncopyable.hpp>

#include "report/chart.hpp"

struct JSRuntime;
struct JSContext;

namespace tomnn::report {

/// Vega, Vega-Lite and share/report/specs.js.
std::string drawing_scripts();

enum class Medium : std::uint8_t { screen, column };

class Painter : boost::noncopyable {
  public:
    Painter();
    ~Painter();

    std::string svg(const Figure& figure, Medium medium);
    /// As wide as a column of a paper, with its fonts in it.
    void write_pdf(const Figure& figure, const std::filesystem::path& file);

  private:
    JSRuntime* runtime_;
    JSContext* context_;
};

}  // namespace tomnn::report
