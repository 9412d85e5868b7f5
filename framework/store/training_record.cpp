#include "store/training_record.hpp"

#include <fmt/format.h>

#include "store/migrate.hpp"
#include "tomnn/safetensors.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

std::optional<TrainStats> train_stats(const RunFolder& run) {
    for (const fs::path& file : {run.results(), run.old_results()}) {
        if (const auto results = Results::read(file); results && results->training)
            return results->training;
    }
    if (const auto checkpoint = final_checkpoint(run)) return checkpoint->stats;
    const Curve curve = stored_curve(run);
    if (curve.empty()) return std::nullopt;
    return TrainStats{curve.back().step, curve.back().validation_accuracy};
}

std::optional<FinalCheckpoint> final_checkpoint(const RunFolder& run) {
    const std::vector<fs::path> files = run.checkpoint_files();
    if (files.empty()) return std::nullopt;
    try {
        const MappedFile file(files[0]);
        Safetensors content = parse_safetensors(file.bytes(), "");
        const Json state = Json::parse(content.tensors["text:state"].bytes, nullptr, false);
        const auto stats = stats_in(state, "step");
        if (!stats || !state.value("done", false)) return std::nullopt;
        return FinalCheckpoint{*stats, checkpoint_log(content.tensors["text:curve"].bytes,
                                                      content.tensors["text:history"].bytes)};
    } catch (const InputError&) {
        return std::nullopt;
    }
}

void StoredVocabulary::save(const RunFolder& folder) const {
    Json json{{"size", size.vocabulary},         {"positions", size.positions},
              {"tokens", vocabulary.tokens()},   {"untrained", coverage.untrained},
              {"unoffered", coverage.unoffered}, {"training_digest", digest}};
    json["arithmetic_version"] = size.arithmetic_version;
    if (vocabulary.breaks() == WordBreaks::unicode) json["word_breaks"] = "unicode";
    if (vocabulary.sequences())
        json["answers"] = vocabulary.answers() == Answers::sequence ? "sequence" : "scratchpad";
    if (!size.options.empty()) json["sized"] = size.options;
    if (earlier_steps > 0) json["earlier_steps"] = earlier_steps;
    write_json(folder.vocabulary(), json, -1);
}

StoredVocabulary StoredVocabulary::load(const RunFolder& folder) {
    const Json json = upgraded_vocabulary(read_json_or_empty(folder.vocabulary()));
    try {
        const std::map<std::string, Answers> kinds{{"token", Answers::token},
                                                   {"sequence", Answers::sequence},
                                                   {"scratchpad", Answers::scratchpad}};
        return {{json.at("tokens").get<std::vector<std::string>>(),
                 json.at("word_breaks") == "unicode" ? WordBreaks::unicode : WordBreaks::ascii,
                 kinds.at(json.value("answers", "token"))},
                {json.at("size"), json.at("positions"), json.at("arithmetic_version"),
                 json.value("sized", Json::object())},
                {json.at("untrained"), json.at("unoffered")},
                json.at("training_digest"),
                json.value("earlier_steps", std::int64_t{0})};
    } catch (const std::exception&) {
        throw DamagedFile(fmt::format("{} is missing or damaged{}", folder.vocabulary().string(),
                                      rebuild_advice));
    }
}

}  // namespace tomnn::host
