#include "store/results.hpp"

#include <fmt/format.h>

#include <cmath>

#include "store/events.hpp"
#include "store/migrate.hpp"

namespace tomnn {

namespace {

/// JSON has null for NaN.
double number_of(const host::Json& value) {
    return value.is_number() ? value.get<double>() : std::nan("");
}

/// A metric ends a row, after `row`'s own cells.
host::Json with_metric(host::Json::array_t row, const Metric& metric) {
    const auto& [value, count, low, high] = metric.estimate;
    row.insert(row.end(), {metric.split, metric.slice, metric.name, value, count, low, high});
    return row;
}

Metric metric_in(const host::Json& row, std::size_t at) {
    const Estimate estimate{number_of(row.at(at + 3)), row.at(at + 4), number_of(row.at(at + 5)),
                            number_of(row.at(at + 6))};
    return {row.at(at), row.at(at + 1), row.at(at + 2), estimate};
}

}  // namespace

// Each record's stored form, which the JSON library finds by these names.

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Panel, title, held_out, nodes, edges, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exhibit, title, caption, panels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SplitNote, title, meaning, family, axis, place)

void to_json(host::Json& json, const Datum& datum) {
    json = with_metric({datum.panel, datum.series, datum.place}, datum.metric);
}
void from_json(const host::Json& row, Datum& datum) {
    datum = {row.at(0), row.at(1), row.at(2), metric_in(row, 3)};
}

void to_json(host::Json& json, const Plot& plot) {
    json = {{"name", plot.name}, {"title", plot.title},        {"caption", plot.caption},
            {"form", plot.form}, {"places", plot.place_label}, {"values", plot.value_label},
            {"unit", plot.unit}, {"data", plot.data}};
}
void from_json(const host::Json& json, Plot& plot) {
    plot = {json.at("name"),   json.at("title"),  json.at("caption"), json.at("form"),
            json.at("places"), json.at("values"), json.at("unit"),    json.at("data")};
}

void to_json(host::Json& json, const Sentence::value_type& part) {
    const auto* number = std::get_if<Quantity>(&part);
    json = number != nullptr ? host::Json::array({number->value, number->unit, number->split,
                                                  number->slice, number->metric})
                             : host::Json(std::get<std::string>(part));
}
void from_json(const host::Json& json, Sentence::value_type& part) {
    part = json.is_string()
               ? Sentence::value_type(json.get<std::string>())
               : Quantity{number_of(json.at(0)), json.at(1), json.at(2), json.at(3), json.at(4)};
}

namespace host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Explanation, evaluator, sentences, plots, units)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sample, split, context, prompt, answer, prediction,
                                                scratchpad)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoredSplit, name, role, cluster_tag, unseen_words,
                                                answers_outside_choices,
                                                questions_with_unknown_choices, unknown_choices,
                                                note, trained_questions, validated_questions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Budget, layers, questions, flops, state,
                                                state_length, sized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, format, metrics, explanations, captions, splits,
                                   dropped, samples, warnings, files, exhibits, mistakes, budget)

void to_json(Json& json, const MetricRow& row) { json = with_metric({row.evaluator}, row.metric); }
void from_json(const Json& json, MetricRow& row) { row = {json.at(0), metric_in(json, 1)}; }

std::string checksum_in(const RunFolder& run, const fs::path& file) {
    if (file != run.events() || !fs::exists(file)) return checksum_now(file);
    return fmt::format("{:016x}", hash_of(without_times(MappedFile(file).bytes())));
}

void Results::record_file(const RunFolder& folder, const fs::path& file) {
    files[file.lexically_relative(folder.path).string()] = checksum_in(folder, file);
}

void Results::save(const fs::path& file) const {
    Json json = *this;
    const auto [steps, accuracy, precision] = training.value_or(TrainStats());
    json["training"] = {{"parameters", parameters},
                        {"steps", steps},
                        {"earlier_steps", earlier_steps},
                        {"validation_accuracy", accuracy ? Json(*accuracy) : Json()},
                        {"precision", precision.empty() ? Json() : Json(precision)}};
    json["side_files"] = side_files.value_or(std::vector<std::string>());
    write_json(file, json, -1);
}

std::optional<Results> Results::read(const fs::path& file) {
    try {
        const Json json = upgraded_results(read_json_or_empty(file));
        auto results = json.get<Results>();
        results.parameters = json.at("training").at("parameters");
        results.earlier_steps = json.at("training").at("earlier_steps");
        results.training = stats_in(json.at("training"), "steps");
        if (!json.at("side_files").is_null())
            json["side_files"].get_to(results.side_files.emplace());
        return results;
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
