#include "model/export.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/restored_run.hpp"
#include "model/tensor_file.hpp"
#include "system/plugin_call.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// The rule of Vocabulary as a regular expression, for text with single spaces.
std::string token_pattern(const Vocabulary& vocabulary) {
    const WordBreaks breaks = vocabulary.breaks();
    const std::string_view word = breaks == WordBreaks::ascii
                                      ? R"([^\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f])"
                                      : R"((?:[A-Za-z0-9_]|[^\x00-\x7f\p{P}]))";
    std::vector<std::string> phrases;
    std::ranges::copy_if(vocabulary.tokens(), std::back_inserter(phrases),
                         [&](const std::string& token) {
                             return split_words(token, breaks).size() > 1 &&
                                    vocabulary.tokens()[vocabulary.id(token)] == token;
                         });
    std::ranges::stable_sort(phrases, std::greater(), &std::string::size);
    std::string pattern;
    for (const std::string& phrase : phrases) {
        for (const char byte : phrase) {
            pattern += is_word_byte(byte) ? std::string(1, byte) : fmt::format("\\x{:02x}", byte);
        }
        pattern += ends_in_word(phrase, breaks) ? fmt::format("(?!{})|", word) : "|";
    }
    return fmt::format("{}{}+|[^ ]", pattern, word);
}

Json tokenizer_of(const Vocabulary& vocabulary) {
    nlohmann::json ids;
    for (std::int64_t id = 0; id < vocabulary.size(); ++id) ids[vocabulary.tokens()[id]] = id;
    const char* spaces = vocabulary.breaks() == WordBreaks::ascii ? R"([\x09-\x0d\x20]+)"
                                                                  : R"([\x09-\x0d\u0085\p{Z}]+)";
    if (vocabulary.keeps_lines()) spaces = R"([\x09\x0b-\x0d\u0085\p{Z}]+)";
    Json steps = Json::array();
    if (vocabulary.is_nfc()) steps.push_back({{"type", "NFC"}});
    steps.push_back({{"type", "Replace"}, {"pattern", {{"Regex", spaces}}}, {"content", " "}});
    Json model{{"type", "WordLevel"}, {"unk_token", "<unk>"}, {"vocab", ids}}, decoder;
    if (vocabulary.splits_numbers()) {
        model.update({{"type", "WordPiece"},
                      {"continuing_subword_prefix", "##"},
                      {"max_input_chars_per_word", 1 << 20}});
        decoder = {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", false}};
    }
    return {{"version", "1.0"},
            {"added_tokens", Json::array()},
            {"normalizer", {{"type", "Sequence"}, {"normalizers", steps}}},
            {"pre_tokenizer",
             {{"type", "Split"},
              {"pattern", {{"Regex", token_pattern(vocabulary)}}},
              {"behavior", "Removed"},
              {"invert", true}}},
            {"post_processor", nullptr},
            {"decoder", decoder},
            {"model", model}};
}

}  // namespace

void export_run(const CheckpointRef& saved, const RunSpec& spec, const fs::path& target,
                const Listener& listener) {
    const RestoredRun trained(saved, spec, at::kCPU, listener);
    const nn::HuggingFaceModel model = call_plugin(trained.network.label(), "exporting", [&] {
        return trained.network.model().hugging_face();
    });
    if (model.weights.empty() && !model.save) {
        throw InputError(
            fmt::format("the model '{}' has no Hugging Face counterpart, so it cannot be exported; "
                        "its weights are in {}",
                        spec.model.plugin->name, saved.file.string()));
    }
    // config.json is written first and marks the folder as an export, which may be written again.
    const fs::path config_file = target / "config.json";
    const bool ours = fs::exists(config_file) &&
                      MappedFile(config_file).bytes().find("\"tomnn_") != std::string_view::npos;
    for (const char* name :
         {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"}) {
        if (!ours && fs::exists(target / name)) {
            throw InputError(
                fmt::format("{} holds a {} that is no export of tomnn; choose another --out",
                            target.string(), name));
        }
    }

    if (trained.network.text() != nullptr) {
        return call_plugin(trained.network.label(), "exporting", [&] {
            model.save(target, dump({{"tomnn_fine_tuning", saved.run.name()}}));
        });
    }

    Json config{{"tomnn_run", saved.run.name()}, {"vocab_size", trained.vocab.size.vocabulary},
                {"torch_dtype", "float32"},      {"pad_token_id", Vocabulary::padding},
                {"bos_token_id", nullptr},       {"eos_token_id", nullptr}};
    const Vocabulary& vocabulary = trained.vocab.vocabulary;
    if (vocabulary.sequences()) config["eos_token_id"] = vocabulary.end_mark();
    for (const auto& [key, value] : model.config) config[key] = json_of(value);
    if (model.save) {
        call_plugin(trained.network.label(), "exporting",
                    [&] { model.save(target, dump(config)); });
    } else {
        write_json(config_file, config);
        save_tensors(target / "model.safetensors", model.weights);
    }
    write_json(target / "tokenizer.json", tokenizer_of(vocabulary));
    Json tokenizer{{"tokenizer_class", "PreTrainedTokenizerFast"},
                   {"unk_token", "<unk>"},
                   {"pad_token", "<pad>"},
                   {"clean_up_tokenization_spaces", false},
                   {"model_input_names", Json::array({"input_ids", "attention_mask"})}};
    if (vocabulary.sequences()) tokenizer["eos_token"] = vocabulary.tokens()[vocabulary.end_mark()];
    write_json(target / "tokenizer_config.json", tokenizer);
}

}  // namespace tomnn::host
