#include "data/setup.hpp"

namespace tomnn::host {

Vocabulary vocabulary_of(const RunSpec& spec, const Dataset& data) {
    const Answers plain = spec.vocabulary.sequences() ? Answers::sequence : Answers::token;
    Lexicon lexicon = data.lexicon();
    if (!spec.behaviour.line_break_tokens) std::erase(lexicon.words, "\n");
    Vocabulary vocabulary(
        lexicon, spec.vocabulary.phrases,
        spec.behaviour.unicode_word_breaks ? WordBreaks::unicode : WordBreaks::ascii,
        data.has_scratchpads() ? Answers::scratchpad : plain);
    if (!spec.vocabulary.digits) return vocabulary;
    if (!vocabulary.sequences()) {
        spec.vocabulary.given.reject(
            "digits", "makes a number several tokens; add answers = \"sequence\" to [vocabulary]");
    }
    return vocabulary.in_digits();
}

ModelRequest::ModelRequest(const ModelSetup& given)
    : settings(given.settings),
      setup{settings, given.vocabulary_size, given.positions, given.seed} {
    settings.on_remark = [this](const std::string& remark) {
        if (std::ranges::count(remarks, remark) == 0) remarks.push_back(remark);
    };
}

ModelRequest::ModelRequest(const RunSpec& spec, const ModelSize& size)
    : ModelRequest(
          {spec.model.settings, size.vocabulary, size.positions, spec.seed_for("weights")}) {
    if (size.arithmetic_version == 1) settings.set("geometric slopes", true);  // read by nn::Stack
    for (const auto& [name, value] : size.options)
        settings.set(name, value, spec.sizing->entries().at("parameters").origin);
}

std::vector<Split> evaluated_splits(const RunSpec& spec, const Dataset& data) {
    std::vector<Split> splits;
    for (const std::string& name : spec.evaluation.splits) {
        if (std::ranges::count(splits, name, &Split::name) > 0) {
            spec.evaluation.given.reject("splits", "lists a split twice");
        }
        splits.push_back(data.named(
            name, spec.evaluation.given.entries().at("splits").origin + ": evaluation.splits"));
    }
    if (!splits.empty()) return splits;
    std::ranges::copy_if(data.splits(), std::back_inserter(splits), [](const Split& split) {
        return split.role == Role::test || split.role == Role::seen;
    });
    return splits.empty() ? data.splits() : splits;
}

}  // namespace tomnn::host
