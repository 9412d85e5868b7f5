#include "report/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/figures.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

/// A page with more would be too heavy to open. Its table and results.csv still have every group.
constexpr std::size_t most_groups_drawn = 64;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #222; background: #fff; max-width: 1140px; margin: 0 auto; padding: 8px 14px 40px; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc; }
.note { color: #555; white-space: pre-line; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; text-align: left; white-space: nowrap; border-top: 1px solid #e2e2e2; }
th { border: 0; }
.number { text-align: right; }
.aside td { border: 0; color: #666; font-size: 13px; padding-top: 0; }
.panels { display: flex; flex-wrap: wrap; gap: 8px; align-items: flex-start; margin-bottom: 8px; }
svg { max-width: 100%; height: auto; }
.card { flex: 1 1 300px; max-width: 540px; background: #f6f6f6; padding: 8px 12px; border-radius: 6px; white-space: pre-wrap; font-size: 14px; }
summary { cursor: pointer; padding: 4px 0; font-weight: bold; }
</style>
)";

class Page {
  public:
    Page(const std::vector<Run>& runs, fs::path folder)
        : runs_(runs), groups_(group_runs(runs)), folder_(std::move(folder)) {}

    void write() {
        std::set<std::string> experiments;
        for (const Run& run : runs_) experiments.insert(run.experiment);
        html_ = fmt::format("{0}<title>{1}</title></head>\n<body><h1>{1}</h1>\n", head,
                            escape_xml(fmt::to_string(fmt::join(experiments, ", "))));
        if (!groups_.empty()) html_ += render(default_table(runs_), "html");
        add_problems();
        if (groups_.size() > most_groups_drawn) {
            groups_.resize(most_groups_drawn);
            add_note(fmt::format("What follows shows the first {} rows of the table.",
                                 most_groups_drawn));
        }
        for (const Figure& figure : make_figures(groups_)) add_figure(figure);
        add_for_each_group("Evaluators", [](const Group& group) { return evaluators_of(group); });
        add_for_each_group("Sample stories",
                           [](const Group& group) { return samples_of(*group.runs[0]); });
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

    void add_problems() {
        std::string items;
        for (const Run& run : runs_) {
            if (!run.finished) {
                items += fmt::format(
                    "<li>{}: {}</li>\n", escape_xml(run.folder.name()),
                    escape_xml(run.failure.empty() ? "not finished" : "failed: " + run.failure));
            }
        }
        const auto warned =
            std::ranges::find_if(runs_, [](const Run& run) { return !run.warnings.empty(); });
        if (warned != runs_.end()) {
            for (const std::string& warning : warned->warnings) {
                items += fmt::format("<li>{}: {}</li>\n", escape_xml(warned->folder.name()),
                                     escape_xml(warning));
            }
            const auto others = std::count_if(warned + 1, runs_.end(),
                                              [](const Run& run) { return !run.warnings.empty(); });
            if (others > 0) {
                items += fmt::format(
                    "<li>{} more runs have warnings, each in its results.json.</li>\n", others);
            }
        }
        if (!items.empty()) html_ += fmt::format("<h2>Warnings</h2>\n<ul>\n{}</ul>\n", items);
    }

    void add_figure(const Figure& figure) {
        std::vector<Drawing> panels;
        std::ranges::transform(figure.charts, std::back_inserter(panels), draw);
        const std::vector<Drawing> legend = draw_legend(figure.charts);
        add_heading(figure.title);
        add_note(figure.caption);
        html_ += side_by_side(legend) + side_by_side(panels);
        host::write_file(folder_ / "figures" / (figure.file_name + ".svg"),
                         compose(figure.title, legend, panels));
    }

    template <class Body>
    void add_for_each_group(std::string_view heading, const Body& body_of) {
        bool first = true;
        for (const Group& group : groups_) {
            const std::string body = body_of(group);
            if (body.empty()) continue;
            if (first) add_heading(heading);
            add_details(group.title(), body, std::exchange(first, false));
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
        for (const auto& [split, context, prompt, answer, prediction] :
             host::Results::of(run.folder).samples) {
            cards += card(fmt::format("{}: {}", split, prediction == answer ? "right" : "wrong"),
                          fmt::format("{}\n\n{}\nAnswer: {}. Model: {}.", context, prompt, answer,
                                      prediction.empty() ? "undecided" : prediction));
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
                            &group == groups_.data());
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
    std::string html_;
};

}  // namespace

void write_report(const std::vector<Run>& runs, const fs::path& folder) {
    host::write_file(folder / "results.csv", results_csv(runs));
    Page(runs, folder).write();
}

}  // namespace tomnn::report
