#include "store/training_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tomnn/safetensors.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

std::optional<TrainingFigures> training_figures(const RunFolder& run) {
    for (const fs::path& file : {run.results(), run.old_results()}) {
        if (const auto results = Results::read(file); results && results->training)
            return results->training;
    }
    if (const auto checkpoint = final_checkpoint(run)) return checkpoint->figures;
    const std::string curve = stored_curve(run, INT64_MAX);
    if (curve.empty()) return std::nullopt;
    return figures_in(Json::parse(curve.substr(curve.rfind('\n', curve.size() - 2) + 1)), "step");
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
    std::string lines;
    if (!fs::exists(run.curve())) return lines;
    const MappedFile file(run.curve());
    for (const std::string_view line : split_text(file.bytes(), '\n')) {
        const auto point = figures_in(Json::parse(line, nullptr, false), "step");
        if (point && point->steps <= last_step) lines.append(line).append("\n");
    }
    return lines;
}

void StoredVocabulary::save(const RunFolder& folder) const {
    Json json{{"size", size.vocabulary},         {"positions", size.positions},
              {"tokens", vocabulary.tokens()},   {"untrained", coverage.untrained},
              {"unoffered", coverage.unoffered}, {"training_digest", digest}};
    if (vocabulary.breaks() == WordBreaks::unicode) json["word_breaks"] = "unicode";
    write_json(folder.vocabulary(), json, -1);
}

StoredVocabulary StoredVocabulary::load(const RunFolder& folder) {
    const Json json = read_json_or_empty(folder.vocabulary());
    try {
        return {{json.at("tokens").get<std::vector<std::string>>(),
                 json.contains("word_breaks") ? WordBreaks::unicode : WordBreaks::ascii},
                {json.at("size"), json.at("positions")},
                {json.at("untrained"), json.value("unoffered", std::vector<std::int64_t>())},
                json.value("training_digest", "")};
    } catch (const Json::exception&) {
        throw DamagedFile(fmt::format("{} is missing or damaged{}", folder.vocabulary().string(),
                                      rebuild_advice));
    }
}

}  // namespace tomnn::host
