#include "store/migrate.hpp"

#include <algorithm>
#include <cmath>

#include "store/training_record.hpp"

namespace tomnn::host {
namespace {

/// A damaged record is left for its reader to refuse.
Json with_defaults(Json record, const Json& defaults) {
    if (!record.is_object()) return record;
    for (const auto& [key, value] : defaults.items()) record.emplace(key, Json(value));
    return record;
}

}  // namespace

Json upgraded_identity(Json run_json) {
    return with_defaults(std::move(run_json), {{"defaults", Json::object()}, {"data_version", 1}});
}

Json upgraded_results(Json results_json) {
    Json json = with_defaults(std::move(results_json), {{"format", 2},
                                                        {"explanations", Json::array()},
                                                        {"captions", Json::object()},
                                                        {"dropped", Json::array()},
                                                        {"mistakes", Json::array()},
                                                        {"budget", Json::object()},
                                                        {"files", Json::object()},
                                                        {"side_files", nullptr}});
    json.at("training") =
        with_defaults(json.at("training"), {{"parameters", 0}, {"earlier_steps", 0}});
    // A number in a sentence now also names its split, slice and metric.
    for (Json& explanation : json.at("explanations")) {
        for (Json& sentence : explanation.at("sentences")) {
            for (Json& part : sentence) {
                while (part.is_array() && part.size() < 5) part.push_back("");
            }
        }
    }
    return json;
}

Json upgraded_vocabulary(Json vocabulary_json) {
    return with_defaults(std::move(vocabulary_json), {{"arithmetic_version", 1},
                                                      {"word_breaks", "ascii"},
                                                      {"unoffered", Json::array()},
                                                      {"training_digest", ""}});
}

Json upgraded_training_state(Json state) {
    return with_defaults(std::move(state), {{"precision", ""}, {"curve_bytes", nullptr}});
}

TrainingLog checkpoint_log(std::string_view curve, std::string_view history) {
    // Older checkpoints hold the lines of both in `curve`. Each parser skips the other's.
    const bool mixed = history.empty() && curve.find(R"("metrics")") != std::string_view::npos;
    return {parse_curve(curve), parse_history(mixed ? curve : history)};
}

Behaviour behaviour_of(std::int64_t data_version) {
    return {.data_version = data_version,
            .arithmetic_version = data_version < 3 ? 1 : 2,
            .unicode_word_breaks = data_version > 1,
            .line_break_tokens = data_version > 2,
            .validates_fair_questions_only = data_version > 2,
            .files_give_the_same_words = data_version > 1};
}

std::int64_t data_version_in(const fs::path& folder) {
    std::int64_t version = 0;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder / "runs", absent)) {
        const Json identity =
            upgraded_identity(read_json_or_empty(RunFolder{entry.path()}.identity()));
        if (identity.contains("fingerprint")) {
            const Json& own = identity["data_version"];
            if (own.is_number_integer()) version = std::max(version, own.get<std::int64_t>());
        }
        if (version >= newest_data_version) break;
    }
    return version > 0 ? std::min(version, newest_data_version) : newest_data_version;
}

std::int64_t data_version_from_vocabulary(const RunFolder& run) {
    const Json vocabulary = upgraded_vocabulary(read_json_or_empty(run.vocabulary()));
    if (vocabulary["arithmetic_version"] != 1) return newest_data_version;
    return vocabulary["word_breaks"] == "ascii" ? 1 : 2;
}

bool records_builds(const Identity& identity) { return identity.data_version > 2; }

bool leaves_out_trained_questions(const Results& results) { return results.format > 2; }

// A file that is cut short seldom ends with a whole line.
std::set<std::string> files_cut_short(const RunFolder& run, const Results& results) {
    std::set<std::string> altered;
    const auto name_of = [&](const fs::path& file) { return file.lexically_relative(run.path); };

    std::vector<fs::path> texts{run.curve(), run.vocabulary()};
    for (const ScoredSplit& split : results.splits) {
        texts.push_back(run.predictions(split.name));
    }
    for (const fs::path& file : texts) {
        const bool may_be_empty =
            file == run.curve() && results.training.value_or(TrainStats()).steps == 0;
        if (!fs::exists(file) || (!may_be_empty && !MappedFile(file).bytes().ends_with("}\n"))) {
            altered.insert(name_of(file));
        }
    }
    if (!fs::exists(run.events())) altered.insert(name_of(run.events()));
    return altered;
}

// A file with the right checksum is the file, so each end of its path is tried under each folder
// above the run.
std::string search_above(const RunFolder& run, const fs::path& stored,
                         const std::string& checksum) {
    for (fs::path above = fs::weakly_canonical(run.path); above.has_relative_path();
         above = above.parent_path()) {
        fs::path end;
        for (fs::path rest = stored; rest.has_relative_path(); rest = rest.parent_path()) {
            end = end.empty() ? rest.filename() : rest.filename() / end;
            if (checksum_now(above / end) == checksum) return above / end;
        }
    }
    return "";
}

// By default an evaluation lies in the folder of the run that it scored.
void add_training_from_above(const RunFolder& evaluation, Identity& identity) {
    const fs::path above = evaluation.output().parent_path();
    const RunFolder trained{above.parent_path()};
    if (identity.weights.empty() && above.filename() == "evaluations" &&
        fs::exists(trained.identity()))
        identity.add_training(trained.read_identity());
}

std::optional<double> steps_to_mastery(const RunFolder& run, const Results& results,
                                       std::int64_t steps, double mastery) {
    for (const auto& [evaluator, metric] : results.metrics) {
        if (evaluator != training_evaluator || metric.name != "steps_to_mastery") continue;
        return std::isnan(metric.estimate.value) ? std::nullopt
                                                 : std::optional(metric.estimate.value);
    }
    return mastered_at(stored_curve(run, steps), mastery);
}

}  // namespace tomnn::host
