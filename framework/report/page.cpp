#include "report/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/figures.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

/// A page with more would be too heavy to open. Its table and results.csv still have every group.
constexpr std::size_t most_groups_drawn = 64;

constexpr double page_width = 1140, narrow_width = 360, paper_width = 640;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #222; background: #fff; max-width: 1140px; margin: 0 auto; padding: 8px 14px 40px; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc; }
.note { color: #555; white-space: pre-line; }
.scroll { overflow-x: auto; }
table { font-size: 14px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 7px; text-align: left; white-space: nowrap; border-top: 1px solid #e2e2e2; }
th { border: 0; white-space: normal; overflow-wrap: normal; vertical-align: bottom; }
@media (min-width: 801px) { td:first-child { white-space: normal; overflow-wrap: normal; } }
.number { text-align: right; }
.aside td { border: 0; color: #666; font-size: 12px; padding-top: 0; }
.panels { display: flex; flex-wrap: wrap; gap: 8px; align-items: flex-start; margin-bottom: 8px; }
svg { max-width: 100%; height: auto; }
.finding { background: #f2f7fb; border-left: 4px solid #0072B2; padding: 6px 14px; margin: 0 0 16px; font-size: 16px; }
.finding p { margin: 6px 0; }
.prose td { white-space: normal; vertical-align: top; }
.prose td:first-child { overflow-wrap: normal; }
.charts { display: grid; gap: 8px; grid-template-columns: repeat(var(--columns), 1fr); align-items: start; }
.charts svg { width: 100%; }
.map svg { max-width: none; }
.narrow { display: none; }
@media (max-width: 800px) {
  .charts { grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); }
  .wide { display: none; }
  .narrow { display: grid; }
}
.card { flex: 1 1 300px; max-width: 540px; background: #f6f6f6; padding: 8px 12px; border-radius: 6px; white-space: pre-wrap; font-size: 14px; }
summary { cursor: pointer; padding: 4px 0; font-weight: bold; }
</style>
)";

class Page {
  public:
    Page(const std::vector<Run>& runs, fs::path folder)
        : runs_(runs), groups_(group_runs(runs)), folder_(std::move(folder)) {}

    void write(const Histories& histories) {
        std::set<std::string> experiments;
        for (const Run& run : runs_) experiments.insert(run.experiment);
        html_ = fmt::format("{0}<title>{1}</title></head>\n<body><h1>{1}</h1>\n", head,
                            escape_xml(fmt::to_string(fmt::join(experiments, ", "))));
        const bool too_many = groups_.size() > most_groups_drawn;
        if (too_many) groups_.resize(most_groups_drawn);
        add_finding();
        if (!groups_.empty()) {
            const Table table = default_table(runs_);
            if (!table.rows.empty()) html_ += render(table, "html");
        }
        if (too_many)
            add_note(fmt::format("The rest of the page shows the first {} rows of the table.",
                                 most_groups_drawn));
        add_problems();
        for (const Figure& figure : make_figures(runs_, groups_, histories)) add_figure(figure);
        add_background();
        add_for_each_group(
            "Evaluators", [](const Group& group) { return evaluators_of(group); }, false);
        add_for_each_group(
            "Sample stories", [](const Group& group) { return samples_of(*group.runs[0]); }, true);
        add_exhibits();
        host::write_file(folder_ / "report.html", html_ + "</body></html>\n");
    }

  private:
    void add_note(std::string_view text) {
        html_ += fmt::format("<p class=\"note\">{}</p>\n", escape_xml(text));
    }
    void add_heading(std::string_view text) {
        html_ += fmt::format("<h2>{}</h2>\n", escape_xml(text));
    }

    static std::string card(std::string_view title, std::string_view text) {
        return fmt::format("<div class=\"card\"><b>{}</b>\n{}</div>\n", escape_xml(title),
                           escape_xml(text));
    }
    static std::string side_by_side(const std::vector<Drawing>& drawings,
                                    std::string_view more = "") {
        std::string html = "<div class=\"panels\">\n";
        for (const Drawing& drawing : drawings) html += drawing.svg() + "\n";
        return fmt::format("{}{}</div>\n", html, more);
    }
    void add_details(std::string_view title, std::string_view body, bool open) {
        html_ += fmt::format("<details{}><summary>{}</summary>\n{}</details>\n",
                             open ? " open" : "", escape_xml(title), body);
    }

    void add_finding() {
        const auto unfinished = std::ranges::count(runs_, false, &Run::finished);
        html_ += "<div class=\"finding\">\n";
        if (unfinished > 0)
            html_ +=
                fmt::format("<p>{} of {} runs have no results{}</p>\n", unfinished, runs_.size(),
                            groups_.empty() ? "." : ", and what follows is without them.");
        for (const Group& group : groups_) {
            std::string body;
            for (const std::string& line : finding_of(group))
                body += fmt::format("<p>{}</p>\n", escape_xml(line));
            if (runs_.size() == 1) {
                html_ += body;
            } else {
                add_details(
                    group.title() +
                        (group.runs.size() > 1
                             ? fmt::format(
                                   ": means over {} seeds, or over those that share a verdict",
                                   group.runs.size())
                             : ""),
                    body, groups_.size() <= 4 || &group == groups_.data());
            }
        }
        html_ += "</div>\n";
    }

    void add_problems() {
        std::string items;
        for (const std::string& line : problems_of(runs_))
            items += fmt::format("<li>{}</li>\n", escape_xml(line));
        if (!items.empty()) html_ += fmt::format("<h2>Warnings</h2>\n<ul>\n{}</ul>\n", items);
    }

    void add_background() {
        const auto prose = [](const Table& table) {
            return fmt::format("<div class=\"prose\">{}</div>\n", render(table, "html"));
        };
        if (!groups_.empty()) {
            add_heading("Splits");
            html_ += prose(splits_table(groups_));
        }
        add_heading("Settings");
        html_ += prose(settings_table(runs_, false));
        add_details("With the defaults", prose(settings_table(runs_, true)), false);
    }

    static std::vector<Drawing> drawn(const std::vector<Chart>& charts, double width) {
        std::vector<Drawing> panels;
        panels.reserve(charts.size());
        for (const Chart& chart : charts) panels.push_back(draw(chart, width));
        return panels;
    }

    void add_charts(const std::vector<Drawing>& panels, std::string_view shown, int columns) {
        html_ += fmt::format("<div class=\"charts {}\" style=\"--columns: {}\">\n", shown, columns);
        for (const Drawing& panel : panels) html_ += panel.svg() + "\n";
        html_ += "</div>\n";
    }

    /// Text keeps its size, so panels are drawn for a wide page, a narrow one and paper.
    void add_figure(const Figure& figure) {
        const std::size_t count = figure.charts.size();
        int columns = count == 2 || count == 4 ? 2 : 3;
        if (count == 1) columns = 1;
        const double width = (page_width + 8) / columns - 8;
        const std::vector<Drawing> legend = draw_legend(figure.charts);
        add_heading(figure.title);
        add_note(figure.caption);
        if (count > 0) {
            html_ += side_by_side(legend);
            add_charts(drawn(figure.charts, width), columns == 3 ? "" : "wide", columns);
            if (columns < 3) add_charts(drawn(figure.charts, narrow_width), "narrow", 1);
        }
        std::vector<Drawing> panels =
            drawn(figure.charts, count == 2 ? narrow_width : std::min(width, paper_width));
        for (const Heatmap& map : figure.maps) {
            html_ += fmt::format("<div class=\"scroll map\">{}</div>\n",
                                 panels.emplace_back(draw(map, page_width)).svg());
        }
        std::string name = host::file_name_for(figure.file_name);
        while (!figure_names_.insert(name).second) name += "_";
        host::write_file(folder_ / "figures" / (name + ".svg"),
                         compose(figure.title, legend, panels));
    }

    template <class Body>
    void add_for_each_group(std::string_view heading, const Body& body_of, bool open) {
        bool first = true;
        for (const Group& group : groups_) {
            const std::string body = body_of(group);
            if (body.empty()) continue;
            if (first) add_heading(heading);
            add_details(group.title(), body, std::exchange(first, false) && open);
        }
    }

    static std::string evaluators_of(const Group& group) {
        std::string html;
        for (const auto& [name, table] : evaluator_tables(group)) {
            html += fmt::format("<h3>{}</h3>\n{}", escape_xml(name), render(table, "html"));
        }
        return html;
    }

    static std::string samples_of(const Run& run) {
        std::string cards;
        for (const auto& [split, context, prompt, answer, prediction, scratchpad] : run.samples) {
            cards +=
                card(fmt::format("{}: {}", split, prediction == answer ? "right" : "wrong"),
                     fmt::format(
                         "{}\n\n{}\n{}Answer: {}. Model: {}.", context, prompt,
                         scratchpad.empty() ? "" : "The model's scratchpad: " + scratchpad + "\n",
                         answer, prediction.empty() ? "undecided" : prediction));
        }
        return cards.empty() ? "" : side_by_side({}, cards);
    }

    void add_exhibits() {
        std::set<std::string> titles;  // one of each, from the first run that has it
        for (const Group& group : groups_) {
            for (const Exhibit& exhibit : host::Results::of(group.runs[0]->folder).exhibits) {
                const std::string& title = exhibit.title;
                if (!titles.insert(title).second) continue;
                if (titles.size() == 1) add_heading("The data");
                std::vector<Drawing> graphs;
                std::string cards;
                for (const Panel& panel : exhibit.panels) {
                    if (!panel.nodes.empty()) graphs.push_back(draw_graph(panel));
                    if (!panel.text.empty()) cards += card(panel.title, panel.text);
                }
                const std::string caption =
                    fmt::format("{} From {}.", exhibit.caption, group.runs[0]->folder.name());
                add_details(title,
                            fmt::format("<p class=\"note\">{}</p>\n{}", escape_xml(caption),
                                        side_by_side(graphs, cards)),
                            graphs.size() < 4);
                if (!graphs.empty()) {
                    host::write_file(
                        folder_ / "figures" / fmt::format("data-{}.svg", titles.size()),
                        compose(title, {}, graphs));
                }
            }
        }
    }

    const std::vector<Run>& runs_;
    std::vector<Group> groups_;
    fs::path folder_;
    std::set<std::string> figure_names_;
    std::string html_;
};

}  // namespace

void write_report(const std::vector<Run>& runs, const fs::path& folder) {
    write_results_csv(runs, folder / "results.csv");
    Page(runs, folder).write(write_history_csv(runs, folder / "history.csv"));
}

}  // namespace tomnn::report
