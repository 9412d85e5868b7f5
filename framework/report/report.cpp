#include "report/report.hpp"

#include <future>

#include "report/comparison_tables.hpp"
#include "report/drawing.hpp"
#include "report/page.hpp"

namespace tomnn::report {
namespace {

/// Two painters take turns on any machine, since Vega numbers its gradients across figures.
void draw(std::vector<DrawnFigure>& figures, const fs::path& folder, bool pdf) {
    std::vector<std::string> names;
    for (const DrawnFigure& one : figures) {
        std::string name = host::file_name_for(one.figure.file_name);
        while (std::ranges::count(names, name) > 0) name += "_";
        names.push_back(name);
    }
    const auto every_other = [&](std::size_t first) {
        if (first >= figures.size()) return;
        Painter painter;
        for (std::size_t at = first; at < figures.size(); at += 2) {
            auto& [figure, svg] = figures[at];
            svg = painter.svg(figure, Medium::screen);
            host::write_file(folder / (names[at] + ".svg"), svg, host::Sync::never);
            if (pdf) painter.write_pdf(figure, folder / (names[at] + ".pdf"));
        }
    };
    auto second = std::async(std::launch::async, every_other, 1);
    every_other(0);
    second.get();
}

}  // namespace

std::vector<fs::path> outputs_of(const std::vector<Run>& runs) {
    std::vector<fs::path> outputs;
    for (const Run& run : runs) add_once(outputs, run.folder.output());
    return outputs;
}

void write_report(const std::vector<Run>& runs, const fs::path& folder, Extent extent) {
    const std::vector<Group> groups = group_runs(runs);
    std::vector<fs::path> outputs = outputs_of(runs);
    add_once(outputs, fs::weakly_canonical(folder));
    const std::optional<Card> card = card_of(groups, folder);
    if (extent >= Extent::tables) {
        if (card) write_card(*card, folder);
        write_results_csv(runs, folder / "results.csv");
        if (const Table trials = tuning_table(outputs, true); !trials.rows.empty())
            host::write_file(folder / "tuning.csv", render(trials, "csv"));
        if (!groups.empty())
            host::write_file(folder / "figures" / "table.tex", render(paper_table(groups), "latex"),
                             host::Sync::never);
    }
    const Histories histories =
        extent >= Extent::tables ? write_history_csv(runs, folder / "history.csv") : Histories();

    std::vector<DrawnFigure> figures;
    const std::vector<Group> drawn(groups.begin(),
                                   groups.begin() + std::min(most_groups_drawn, groups.size()));
    // Until [tune] has chosen, there are only the curves of its trials.
    const bool tuning = runs.empty() && fs::exists(host::index_file(host::tuning_folder(folder)));
    const std::vector<Run> trials =
        tuning ? load_runs({host::tuning_folder(folder)}) : std::vector<Run>();
    for (Figure& made : make_figures(tuning ? trials : runs, drawn, histories))
        figures.push_back({std::move(made), ""});
    if (extent >= Extent::svg) draw(figures, folder / "figures", extent == Extent::pdf);
    host::write_file(folder / "report.html", page_of(runs, groups, figures, outputs, card));
}

}  // namespace tomnn::report
