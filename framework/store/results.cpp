#include "store/results.hpp"

#include <fmt/format.h>

#include <cmath>

#include "store/events.hpp"
#include "store/migrate.hpp"

namespace tomnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Panel, title, held_out, nodes, edges, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exhibit, title, caption, panels)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SplitNote, title, meaning, family, axis, place)

namespace host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sample, split, context, prompt, answer, prediction,
                                                scratchpad)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoredSplit, name, role, cluster_tag, unseen_words,
                                                answers_outside_choices,
                                                questions_with_unknown_choices, unknown_choices,
                                                note, trained_questions, validated_questions)

namespace {

/// JSON has null for NaN.
double number_of(const Json& value) {
    return value.is_number() ? value.get<double>() : std::nan("");
}

/// A metric ends a row, after `row`'s own cells.
Json with_metric(Json row, const Metric& metric) {
    const auto& [value, count, low, high] = metric.estimate;
    for (const Json& cell :
         Json::array({metric.split, metric.slice, metric.name, value, count, low, high}))
        row.push_back(cell);
    return row;
}

Metric metric_in(const Json& row, std::size_t at) {
    return {row.at(at),
            row.at(at + 1),
            row.at(at + 2),
            {number_of(row.at(at + 3)), row.at(at + 4), number_of(row.at(at + 5)),
             number_of(row.at(at + 6))}};
}

Json stored_form(const Explanation& explanation) {
    Json json{{"evaluator", explanation.evaluator},
              {"sentences", Json::array()},
              {"plots", Json::array()},
              {"units", explanation.units}};
    for (const Sentence& sentence : explanation.sentences) {
        Json& parts = json["sentences"].emplace_back(Json::array());
        for (const auto& part : sentence) {
            const auto* number = std::get_if<Quantity>(&part);
            parts.push_back(number != nullptr
                                ? Json::array({number->value, number->unit, number->split,
                                               number->slice, number->metric})
                                : Json(std::get<std::string>(part)));
        }
    }
    for (const Plot& plot : explanation.plots) {
        Json data = Json::array();
        for (const Datum& datum : plot.data)
            data.push_back(
                with_metric(Json::array({datum.panel, datum.series, datum.place}), datum.metric));
        json["plots"].push_back({{"name", plot.name},
                                 {"title", plot.title},
                                 {"caption", plot.caption},
                                 {"form", plot.form},
                                 {"places", plot.place_label},
                                 {"values", plot.value_label},
                                 {"unit", plot.unit},
                                 {"data", std::move(data)}});
    }
    return json;
}

Explanation explanation_in(const Json& json) {
    Explanation explanation;
    json.at("evaluator").get_to(explanation.evaluator);
    json.at("units").get_to(explanation.units);
    for (const Json& parts : json.at("sentences")) {
        Sentence& sentence = explanation.sentences.emplace_back();
        for (const Json& part : parts) {
            if (part.is_string()) {
                sentence.emplace_back(part.get<std::string>());
            } else {
                sentence.emplace_back(Quantity{number_of(part.at(0)), part.at(1), part.at(2),
                                               part.at(3), part.at(4)});
            }
        }
    }
    for (const Json& stored : json.at("plots")) {
        Plot& plot = explanation.plots.emplace_back(
            Plot{stored.at("name"), stored.at("title"), stored.at("caption"), stored.at("form"),
                 stored.at("places"), stored.at("values"), stored.at("unit")});
        for (const Json& row : stored.at("data"))
            plot.data.push_back({row.at(0), row.at(1), row.at(2), metric_in(row, 3)});
    }
    return explanation;
}

Results results_from(const Json& json) {
    Results results;
    results.metrics = metric_rows_in(json.at("metrics"));
    for (const Json& item : json.at("explanations"))
        results.explanations.push_back(explanation_in(item));
    json.at("captions").get_to(results.captions);
    results.earlier_steps = json.at("training").at("earlier_steps");
    json.at("splits").get_to(results.splits);
    json.at("dropped").get_to(results.dropped);
    results.format = json.at("format");
    json.at("samples").get_to(results.samples);
    json.at("warnings").get_to(results.warnings);
    json.at("exhibits").get_to(results.exhibits);
    results.parameters = json.at("training").at("parameters");
    results.training = stats_in(json.at("training"), "steps");
    json.at("files").get_to(results.files);
    if (!json.at("side_files").is_null()) json["side_files"].get_to(results.side_files.emplace());
    return results;
}

}  // namespace

Json json_of(const std::vector<MetricRow>& rows) {
    Json json = Json::array();
    for (const auto& [evaluator, metric] : rows)
        json.push_back(with_metric(Json::array({evaluator}), metric));
    return json;
}

std::vector<MetricRow> metric_rows_in(const Json& json) {
    std::vector<MetricRow> rows;
    for (const Json& row : json.get_ref<const Json::array_t&>())
        rows.push_back({row.at(0), metric_in(row, 1)});
    return rows;
}

std::string checksum_in(const RunFolder& run, const fs::path& file) {
    if (file != run.events() || !fs::exists(file)) return checksum_now(file);
    return fmt::format("{:016x}", hash_of(without_times(MappedFile(file).bytes())));
}

void Results::record_file(const RunFolder& folder, const fs::path& file) {
    files[file.lexically_relative(folder.path).string()] = checksum_in(folder, file);
}

void Results::save(const fs::path& file) const {
    Json explained = Json::array();
    for (const Explanation& explanation : explanations)
        explained.push_back(stored_form(explanation));
    const auto [steps, accuracy, precision] = training.value_or(TrainStats());
    write_json(file,
               {{"format", format},
                {"metrics", json_of(metrics)},
                {"explanations", explained},
                {"captions", captions},
                {"splits", splits},
                {"dropped", dropped},
                {"samples", samples},
                {"warnings", warnings},
                {"files", files},
                {"exhibits", exhibits},
                {"training",
                 {{"parameters", parameters},
                  {"steps", steps},
                  {"earlier_steps", earlier_steps},
                  {"validation_accuracy", accuracy ? Json(*accuracy) : Json()},
                  {"precision", precision.empty() ? Json() : Json(precision)}}},
                {"side_files", side_files.value_or(std::vector<std::string>())}},
               -1);
}

std::optional<Results> Results::read(const fs::path& file) {
    try {
        return results_from(upgraded_results(read_json_or_empty(file)));
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

Results Results::of(const RunFolder& run) {
    if (auto results = read(run.results())) return std::move(*results);
    throw DamagedFile(fmt::format("{} is damaged{}", run.results().string(), rebuild_advice));
}

std::optional<TrainStats> stats_in(const Json& json, const char* steps) {
    if (!json.is_object() || !json.value(steps, Json()).is_number_integer()) return std::nullopt;
    TrainStats stats{json[steps]};
    const Json accuracy = json.value("validation_accuracy", Json());
    if (accuracy.is_number() && accuracy >= 0) stats.validation_accuracy = accuracy.get<double>();
    if (json.value("precision", Json()).is_string()) stats.precision = json["precision"];
    return stats;
}

}  // namespace host
}  // namespace tomnn
