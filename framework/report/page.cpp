#include "report/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "report/comparison_tables.hpp"
#include "report/drawing.hpp"
#include "report/summary.hpp"
#include "system/lock.hpp"

namespace tomnn::report {
namespace {

// Vega compiles its expressions, which takes 'unsafe-eval'. Users' text only ever stands in data.
constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' 'unsafe-eval'">
)";

std::string element(std::string_view tag, std::string_view text, std::string_view kind = "") {
    return fmt::format("<{0}{1}>{2}</{0}>\n", tag,
                       kind.empty() ? "" : fmt::format(" class=\"{}\"", kind), escape_xml(text));
}

/// Nothing for an empty body.
std::string details(std::string_view title, std::string_view body, bool open = false) {
    if (body.empty()) return "";
    return fmt::format("<details{}>{}{}</details>\n", open ? " open" : "",
                       element("summary", title), body);
}

std::string section(std::string_view heading, const std::string& body) {
    return body.empty() ? "" : element("h2", heading) + body;
}

std::string html_of(const Table& table, std::string_view kind = "numbers") {
    return table.rows.empty()
               ? ""
               : fmt::format("<div class=\"{}\">{}</div>\n", kind, render(table, "html"));
}

std::string html_of(const std::vector<Table>& tables) {
    std::string html;
    for (const Table& table : tables) html += html_of(table);
    return html;
}

std::string card(std::string_view title, std::string_view text) {
    return fmt::format("<div class=\"card\"><b>{}</b>\n{}</div>\n", escape_xml(title),
                       escape_xml(text));
}

std::string cards_in(const std::string& cards, std::string_view kind = "") {
    return cards.empty() ? "" : fmt::format("<div class=\"cards {}\">\n{}</div>\n", kind, cards);
}

std::string card_of(const host::Sample& sample, const std::string& title) {
    constexpr std::size_t most_bytes = 2000;
    const auto& [split, context, prompt, answer, prediction, scratchpad] = sample;
    const std::size_t start =
        context.size() > most_bytes ? context.find(' ', context.size() - most_bytes) : 0;
    return card(
        title, fmt::format(
                   "{}\n\n{}\n{}Answer: {}. Model: {}.",
                   start == 0 || start == context.npos ? context : "..." + context.substr(start),
                   prompt, scratchpad.empty() ? "" : "The model's scratchpad: " + scratchpad + "\n",
                   answer, prediction.empty() ? "undecided" : prediction));
}

std::string shared_text(const char* name) {
    return std::string(host::MappedFile(host::share_folder() / "report" / name).bytes());
}

class Page {
  public:
    Page(const std::vector<Run>& runs, const std::vector<Group>& groups,
         const std::vector<DrawnFigure>& figures, const std::vector<fs::path>& outputs,
         const std::optional<Card>& card)
        : card_(card),
          runs_(runs),
          groups_(groups),
          shown_(std::span(groups).first(std::min(most_groups_drawn, groups.size()))),
          figures_(figures),
          tasks_(tasks_of(groups)),
          trials_(tuning_table(outputs, false)),
          folder_(outputs.back()) {}

    std::string html() {
        std::set<std::string> experiments;
        for (const Run& run : runs_) experiments.insert(run.experiment);
        const std::string title = runs_.empty() ? folder_.filename().string()
                                                : fmt::to_string(fmt::join(experiments, ", "));
        std::string body = element("h1", title) + state();
        if (card_) body += report_card(*card_);
        const std::string own =
            is_comparison(tasks_) ? answer() : finding() + (card_ ? "" : scores());
        body += card_ ? section("Each skill", own) : own;
        body += section("Warnings", warnings());
        if (!card_ || is_comparison(tasks_)) body += section("Accuracy", figures_of("accuracy"));
        if (is_comparison(tasks_)) body += section("Tables", tables());
        body += section("Tuning", figures_of("tuning") +
                                      details("Every trial", html_of(trials_), groups_.empty()));
        body += section("Training", figures_of("training"));
        if (is_comparison(tasks_)) body += section("Findings", finding());
        body += section("Mistakes", mistakes());
        body += section("Details", background());
        const host::Json data{{"figures", data_}, {"running", is_running()}};
        return fmt::format(
            "{}<style>\n{}</style>\n{}</head>\n<body>{}<script type=\"application/json\" "
            "id=\"data\">{}</script>\n"
            "<script>\n{}{}</script></body></html>\n",
            head, shared_text("page.css"), element("title", title), body,
            boost::replace_all_copy(host::dump(data), "<", "\\u003c"), drawing_scripts(),
            shared_text("page.js"));
    }

  private:
    bool is_running() const {
        return std::ranges::any_of(
                   runs_, [](const Run& run) { return !run.finished && run.failure.empty(); }) ||
               (runs_.empty() && host::FolderLock::is_held(folder_));
    }

    std::string state() const {
        const auto unfinished = std::ranges::count(runs_, false, &Run::finished);
        std::string text =
            runs_.empty() ? "There are no runs yet: [tune] has not chosen their values." : "";
        if (unfinished > 0)
            text = fmt::format("{} of {} runs have no results{}", unfinished, runs_.size(),
                               groups_.empty() ? "." : ", and what follows is without them.");
        if (is_running()) text += " This page reloads itself while the sweep goes on.";
        return text.empty() ? "" : element("p", text, "state");
    }

    std::string figure_html(const Figure& figure, const std::string& svg = "") {
        data_.push_back(json_of(figure));
        return fmt::format("<figure data-figure=\"{}\"><figcaption>{}{}</figcaption>{}</figure>\n",
                           data_.size() - 1, element("b", figure.title),
                           element("span", figure.caption, "note"),
                           svg.empty() ? "" : "<noscript>" + svg + "</noscript>");
    }

    static std::string_view subject_of(const Figure& figure) {
        static const std::set<std::string> of_accuracy{"scores", "families", "sizes", "compute"};
        const std::string& name = figure.file_name;
        if (name == "ranking") return "ranking";
        if (name.starts_with("tuning-")) return "tuning";
        if (name == "curves" || name == "history") return "training";
        return of_accuracy.contains(name) || name.starts_with("by-") ? "accuracy" : "other";
    }

    std::string figures_of(std::string_view subject) {
        std::string html;
        for (const auto& [figure, svg] : figures_) {
            if (subject_of(figure) == subject) html += figure_html(figure, svg);
        }
        return html;
    }

    static std::string report_card(const Card& card) {
        std::string sentences;
        for (const std::string& line : card_sentences(card)) sentences += element("p", line);
        for (const std::string& line : card_cautions(card))
            sentences += element("p", line, "caution");
        return fmt::format("<div class=\"finding\">\n{}</div>\n{}", sentences,
                           html_of(card_table(card)));
    }

    std::string answer() {
        const std::vector<Ranking> rankings = rankings_of(tasks_);
        std::string sentences;
        for (const Ranking& ranking : rankings) sentences += element("p", ranking.sentence());
        for (const std::string& line : unequal_terms(tasks_))
            sentences += element("p", line, "caution");
        return fmt::format("<div class=\"finding\">\n{}</div>\n{}{}", sentences,
                           figures_of("ranking"), html_of(ranking_tables(rankings, false)));
    }

    std::string finding() const {
        std::string html;
        for (const Group& group : shown_) {
            std::string body;
            for (const std::string& line : finding_of(group)) body += element("p", line);
            const std::string seeds =
                group.runs.size() > 1
                    ? fmt::format(": means over {} seeds, or over those that share a verdict",
                                  group.runs.size())
                    : "";
            html += runs_.size() == 1 ? body
                                      : details(group.title() + seeds, body,
                                                groups_.size() <= 4 || &group == groups_.data());
        }
        return html.empty() ? "" : fmt::format("<div class=\"finding\">\n{}</div>\n", html);
    }

    std::string scores() const {
        if (groups_.empty()) return "";
        const std::string html =
            runs_.size() == 1 ? html_of(run_table(runs_[0])) : html_of(score_tables(groups_));
        if (groups_.size() == shown_.size()) return html;
        return html + element("p",
                              fmt::format("The figures show the first {} settings.", shown_.size()),
                              "note");
    }

    std::string tables() const {
        return details("Budgets",
                       html_of(budget_table(tasks_of(groups_, /*mixtures_apart=*/false), false)),
                       true) +
               details("Each split", scores(), true) +
               details("Differences from the first setting",
                       html_of(difference_table(tasks_, "", {}, false)));
    }

    std::string warnings() const {
        std::string items;
        for (const std::string& line : problems_of(runs_)) items += element("li", line);
        return items.empty() ? "" : fmt::format("<ul>\n{}</ul>\n", items);
    }

    std::string mistakes() const {
        std::string cards;
        for (const Group& group : shown_) {
            const Run& run = *group.runs[0];
            for (const host::Sample& mistake : run.mistakes)
                cards +=
                    card_of(mistake, fmt::format("{}, seed {}: {}", group.label,
                                                 run.identity.settings.at("seed"), mistake.split));
        }
        if (cards.empty()) return "";
        return element("p",
                       "The first mistakes of each setting's first seed, on each split. Every "
                       "answer is in a run's predictions/ folder.",
                       "note") +
               cards_in(cards, "browse");
    }

    std::string background() {
        std::string evaluators, samples;
        for (const Group& group : shown_) {
            std::string tables, cards;
            for (const auto& [name, table] : evaluator_tables(group))
                tables += element("h3", name) + html_of(table);
            evaluators += details(group.title(), tables);
            for (const host::Sample& sample : group.runs[0]->samples)
                cards += card_of(
                    sample, fmt::format("{}: {}", sample.split,
                                        sample.prediction == sample.answer ? "right" : "wrong"));
            samples += details(group.title(), cards_in(cards), &group == groups_.data());
        }
        std::string html = details("More figures", figures_of("other"), !is_comparison(tasks_));
        html += details("Evaluators", evaluators) +
                details("Splits", html_of(splits_table(groups_), "prose")) +
                details("Settings", html_of(settings_table(runs_, false), "prose") +
                                        details("With the defaults",
                                                html_of(settings_table(runs_, true), "prose"))) +
                details("Sample stories", samples);
        return html + details("The data", exhibits());
    }

    std::string exhibits() {
        std::string html;
        std::set<std::string> titles;  // one of each, from the first run that has it
        for (const Group& group : shown_) {
            for (const Exhibit& exhibit : host::Results::of(group.runs[0]->folder).exhibits) {
                if (!titles.insert(exhibit.title).second) continue;
                Figure figure{
                    "", exhibit.title,
                    fmt::format("{} From {}.", exhibit.caption, group.runs[0]->folder.name())};
                std::string cards;
                for (const Panel& panel : exhibit.panels) {
                    if (!panel.nodes.empty()) figure.graphs.push_back(panel);
                    if (!panel.text.empty()) cards += card(panel.title, panel.text);
                }
                html += figure_html(figure) + cards_in(cards);
            }
        }
        return html;
    }

    const std::optional<Card>& card_;
    const std::vector<Run>& runs_;
    const std::vector<Group>& groups_;
    std::span<const Group> shown_;
    const std::vector<DrawnFigure>& figures_;
    Tasks tasks_;
    Table trials_;
    fs::path folder_;
    host::Json data_ = host::Json::array();
};

}  // namespace

std::string page_of(const std::vector<Run>& runs, const std::vector<Group>& groups,
                    const std::vector<DrawnFigure>& figures, const std::vector<fs::path>& outputs,
                    const std::optional<Card>& card) {
    return Page(runs, groups, figures, outputs, card).html();
}

}  // namespace tomnn::report
