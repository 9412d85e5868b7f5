#include "store/results.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tomnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Panel, title, held_out, nodes, edges, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exhibit, title, caption, panels)

namespace host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sample, split, context, prompt, answer, prediction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoredSplit, name, role, cluster_tag, unseen_words,
                                                answers_outside_choices,
                                                questions_with_unknown_choices, unknown_choices)

namespace {

/// JSON has null for NaN.
double number_of(const Json& value) {
    return value.is_number() ? value.get<double>() : std::nan("");
}

Results results_from(const Json& json) {
    Results results;
    for (const Json& row : json.at("metrics").get<std::vector<Json>>()) {
        results.metrics.push_back(
            {row.at(0),
             {row.at(1),
              row.at(2),
              row.at(3),
              {number_of(row.at(4)), row.at(5), number_of(row.at(6)), number_of(row.at(7))}}});
    }
    json.at("splits").get_to(results.splits);
    json.at("samples").get_to(results.samples);
    json.at("warnings").get_to(results.warnings);
    json.at("exhibits").get_to(results.exhibits);
    results.parameters = json.at("training").value("parameters", std::int64_t{0});
    results.training = figures_in(json.at("training"), "steps");
    if (json.contains("files")) json["files"].get_to(results.files);
    if (json.contains("side_files")) json["side_files"].get_to(results.side_files.emplace());
    return results;
}

}  // namespace

void Results::record_file(const RunFolder& folder, const fs::path& file) {
    files[file.lexically_relative(folder.path).string()] = checksum_now(file);
}

void Results::save(const fs::path& file) const {
    Json rows = Json::array();
    for (const auto& [evaluator, metric] : metrics) {
        const Estimate& estimate = metric.estimate;
        rows.push_back({evaluator, metric.split, metric.slice, metric.name, estimate.value,
                        estimate.count, estimate.low, estimate.high});
    }
    const auto [steps, accuracy, precision] = training.value_or(TrainingFigures());
    write_json(file,
               {{"metrics", rows},
                {"splits", splits},
                {"samples", samples},
                {"warnings", warnings},
                {"files", files},
                {"exhibits", exhibits},
                {"training",
                 {{"parameters", parameters},
                  {"steps", steps},
                  {"validation_accuracy", accuracy ? Json(*accuracy) : Json()},
                  {"precision", precision.empty() ? Json() : Json(precision)}}},
                {"side_files", side_files.value_or(std::vector<std::string>())}},
               -1);
}

std::optional<Results> Results::read(const fs::path& file) {
    try {
        return results_from(read_json_or_empty(file));
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

Results Results::of(const RunFolder& run) {
    if (auto results = read(run.results())) return std::move(*results);
    throw DamagedFile(fmt::format("{} is damaged{}", run.results().string(), rebuild_advice));
}

std::optional<TrainingFigures> figures_in(const Json& json, const char* steps) {
    if (!json.is_object() || !json.value(steps, Json()).is_number_integer()) return std::nullopt;
    TrainingFigures figures{json[steps]};
    const Json accuracy = json.value("validation_accuracy", Json());
    if (accuracy.is_number() && accuracy >= 0) figures.validation_accuracy = accuracy.get<double>();
    if (json.value("precision", Json()).is_string()) figures.precision = json["precision"];
    return figures;
}

}  // namespace host
}  // namespace tomnn
