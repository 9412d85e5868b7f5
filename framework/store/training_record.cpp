#include "store/training_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "tomnn/safetensors.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

std::string whole_lines(const std::vector<fs::path>& files, std::int64_t last_step) {
    std::multimap<std::int64_t, std::string> by_step;
    for (const fs::path& file : files) {
        // A copy, since a live run may cut the file short.
        std::ostringstream text;
        text << std::ifstream(file).rdbuf();
        for (const std::string_view line : split_text(text.view(), '\n')) {
            const auto point = figures_in(Json::parse(line, nullptr, false), "step");
            if (point && point->steps <= last_step) by_step.emplace(point->steps, line);
        }
    }
    std::string lines;
    for (const auto& [step, line] : by_step) lines.append(line).append("\n");
    return lines;
}

}  // namespace

std::optional<TrainingFigures> training_figures(const RunFolder& run) {
    for (const fs::path& file : {run.results(), run.old_results()}) {
        if (const auto results = Results::read(file); results && results->training)
            return results->training;
    }
    if (const auto checkpoint = final_checkpoint(run)) return checkpoint->figures;
    return last_point(stored_curve(run, INT64_MAX));
}

std::optional<TrainingFigures> last_point(const std::string& curve) {
    if (curve.empty()) return std::nullopt;
    return figures_in(Json::parse(curve.substr(curve.rfind('\n', curve.size() - 2) + 1)), "step");
}

Validations::Validations(std::string_view curve, double mastery) {
    for (const std::string_view line : split_text(curve, '\n')) {
        if (line.find("validation_accuracy") == std::string_view::npos) continue;
        const Json json = Json::parse(line, nullptr, false);
        const auto point = figures_in(json, "step");
        if (!point || !point->validation_accuracy) continue;
        if (!mastered_at && *point->validation_accuracy >= mastery) mastered_at = point->steps;
        if (json.value("validation_loss", Json()).is_number())
            last_loss = json["validation_loss"].get<double>();
    }
}

std::optional<FinalCheckpoint> final_checkpoint(const RunFolder& run) {
    const std::vector<fs::path> files = run.checkpoint_files();
    if (files.empty()) return std::nullopt;
    try {
        const MappedFile file(files[0]);
        Safetensors content = parse_safetensors(file.bytes(), "");
        const Json state = Json::parse(content.tensors["text:state"].bytes, nullptr, false);
        const auto figures = figures_in(state, "step");
        if (!figures || !state.value("done", false)) return std::nullopt;
        return FinalCheckpoint{*figures, std::string(content.tensors["text:curve"].bytes)};
    } catch (const InputError&) {
        return std::nullopt;
    }
}

std::string stored_curve(const RunFolder& run, std::int64_t last_step) {
    return whole_lines({run.curve()}, last_step);
}

std::string stored_record(const RunFolder& run, std::int64_t last_step) {
    return whole_lines({run.curve(), run.history()}, last_step);
}

void StoredVocabulary::save(const RunFolder& folder) const {
    Json json{{"size", size.vocabulary},         {"positions", size.positions},
              {"tokens", vocabulary.tokens()},   {"untrained", coverage.untrained},
              {"unoffered", coverage.unoffered}, {"training_digest", digest}};
    json["arithmetic_version"] = size.arithmetic_version;
    if (vocabulary.breaks() == WordBreaks::unicode) json["word_breaks"] = "unicode";
    if (vocabulary.sequences())
        json["answers"] = vocabulary.answers() == Answers::sequence ? "sequence" : "scratchpad";
    if (earlier_steps > 0) json["earlier_steps"] = earlier_steps;
    write_json(folder.vocabulary(), json, -1);
}

StoredVocabulary StoredVocabulary::load(const RunFolder& folder) {
    const Json json = read_json_or_empty(folder.vocabulary());
    try {
        const std::map<std::string, Answers> kinds{{"token", Answers::token},
                                                   {"sequence", Answers::sequence},
                                                   {"scratchpad", Answers::scratchpad}};
        return {{json.at("tokens").get<std::vector<std::string>>(),
                 json.contains("word_breaks") ? WordBreaks::unicode : WordBreaks::ascii,
                 kinds.at(json.value("answers", "token"))},
                {json.at("size"), json.at("positions"), json.value("arithmetic_version", 1)},
                {json.at("untrained"), json.value("unoffered", std::vector<std::int64_t>())},
                json.value("training_digest", ""),
                json.value("earlier_steps", std::int64_t{0})};
    } catch (const std::exception&) {
        throw DamagedFile(fmt::format("{} is missing or damaged{}", folder.vocabulary().string(),
                                      rebuild_advice));
    }
}

}  // namespace tomnn::host
