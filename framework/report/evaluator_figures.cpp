#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/figures.hpp"

namespace tomnn::report {
namespace {

/// A figure with the panels of more settings would be too long to read.
constexpr std::size_t most_settings = 6;

const Plot* plot_in(const Run& run, const std::string& evaluator, const std::string& name) {
    for (const host::Explanation& explanation : run.explanations) {
        const auto plot = std::ranges::find(explanation.plots, name, &Plot::name);
        if (explanation.evaluator == evaluator && plot != explanation.plots.end()) return &*plot;
    }
    return nullptr;
}

/// One plot of one evaluator, with panels for each setting.
class PlotFigure {
  public:
    PlotFigure(std::string evaluator, const Plot& plot, const Histories& histories)
        : figure{plot.name, plot.title, plot.caption},
          evaluator_(std::move(evaluator)),
          plot_(plot),
          histories_(histories) {}

    void add(const Group& group, const std::string& prefix) {
        std::vector<std::string> titles;
        std::map<int, std::vector<const Datum*>> panels;
        const bool one_seed = plot_.form == Form::grid;
        for (const Run* run : std::span(group.runs).first(one_seed ? 1 : group.runs.size())) {
            const Plot* own = plot_in(*run, evaluator_, plot_.name);
            if (own == nullptr) continue;
            for (const Datum& datum : own->data)
                panels[add_once(titles, datum.panel)].push_back(&datum);
        }
        const std::string seed = one_seed && group.runs.size() > 1
                                     ? "seed " + group.runs[0]->identity.settings.at("seed")
                                     : "";
        for (const auto& [panel, data] : panels) {
            std::vector parts{prefix, seed, titles[panel]};
            std::erase(parts, "");
            const std::string title = fmt::to_string(fmt::join(parts, ", "));
            if (one_seed) {
                add_map(title, data);
            } else {
                figure.charts.push_back(plot_.form == Form::over_steps ? traces(title, data, group)
                                                                       : dots(title, data, group));
                if (plot_.unit != Unit::share) figure.charts.back().fit_values();
            }
        }
    }

    Figure figure;

  private:
    Axis value_axis() const {
        constexpr std::array units{"", " (%)", " (points)"};
        return {plot_.value_label + units.at(static_cast<std::size_t>(plot_.unit)), 0,
                accuracy_axis.high};
    }

    void add_map(const std::string& title, const std::vector<const Datum*>& data) {
        Heatmap map{title, plot_.place_label, value_axis().label};
        for (const Datum* datum : data) {
            const int row = add_once(map.rows, datum->series);
            map.values.resize(map.rows.size());
            map.values[row].push_back(point_at(0, datum->metric.estimate, plot_.unit).y);
            if (row == 0) map.columns.push_back(datum->place);
        }
        figure.maps.push_back(std::move(map));
    }

    Chart traces(const std::string& title, const std::vector<const Datum*>& data,
                 const Group& group) {
        Chart chart{title, {"step"}, value_axis()};
        std::set<std::string> drawn;
        for (const Datum* datum : data) {
            if (!drawn.insert(datum->series).second) continue;
            const Metric& metric = datum->metric;
            std::vector<Point> points =
                mean_trace(group, histories_, metric.split, {metric.name, evaluator_, metric.slice},
                           plot_.unit);
            if (points.empty()) continue;
            chart.x.high = std::max(chart.x.high, points.back().x);
            chart.series.push_back(
                {datum->series, add_once(names_, datum->series), Mark::line, std::move(points)});
        }
        return chart;
    }

    Chart dots(const std::string& title, const std::vector<const Datum*>& data,
               const Group& group) {
        std::vector<std::string> places;
        std::map<int, std::map<int, std::vector<const Metric*>>> estimates;  // by series and place
        for (const Datum* datum : data)
            estimates[add_once(names_, datum->series)][add_once(places, datum->place)].push_back(
                &datum->metric);
        const bool rows = plot_.form == Form::rows;
        Chart chart{title, Axis::of(plot_.place_label, places), value_axis()};
        if (rows) std::swap(chart.x, chart.y);
        for (const auto& [style, along] : estimates) {
            const double shift = rows ? dodge(chart.series.size(), estimates.size()) : 0;
            Series& series = chart.series.emplace_back(
                Series{names_[style], style, rows ? Mark::points : Mark::line_and_points, {}});
            for (const auto& [place, metrics] : along) {
                std::vector<Estimate> seeds;
                for (const Metric* metric : metrics) seeds.push_back(metric->estimate);
                Point& point = series.points.emplace_back(point_at(
                    place + shift, group.pooled(seeds, metrics[0]->split, plot_.unit), plot_.unit));
                if (rows) std::swap(point.x, point.y);
            }
        }
        return chart;
    }

    std::string evaluator_;
    const Plot& plot_;
    const Histories& histories_;
    std::vector<std::string> names_;  // of the series, whose places are their styles
};

}  // namespace

std::vector<Figure> evaluator_figures(const std::vector<Group>& groups,
                                      const Histories& histories) {
    std::vector<std::pair<std::string, std::string>> names;
    std::vector<const Plot*> firsts;
    for (const Group& group : groups) {
        for (const host::Explanation& explanation : group.runs[0]->explanations) {
            for (const Plot& plot : explanation.plots) {
                if (add_once(names, {explanation.evaluator, plot.name}) == std::ssize(firsts))
                    firsts.push_back(&plot);
            }
        }
    }
    std::vector<Figure> figures;
    for (std::size_t number = 0; number < names.size(); ++number) {
        const auto& [evaluator, name] = names[number];
        PlotFigure drawn(evaluator, *firsts[number], histories);
        std::size_t settings = 0;
        for (const Group& group : groups) {
            if (plot_in(*group.runs[0], evaluator, name) == nullptr || ++settings > most_settings)
                continue;
            drawn.add(group, groups.size() > 1 ? group.title() : "");
        }
        if (settings > most_settings)
            drawn.figure.caption +=
                fmt::format(" These are the first {} of {} settings.", most_settings, settings);
        figures.push_back(std::move(drawn.figure));
    }
    return figures;
}

}  // namespace tomnn::report
