#include "data/setup.hpp"

#include <algorithm>

namespace tomnn::host {

Vocabulary vocabulary_of(const RunSpec& spec, const Data& data) {
    const Answers plain = spec.vocabulary.sequences() ? Answers::sequence : Answers::token;
    Lexicon lexicon = data.lexicon();
    if (spec.data_version < 3) std::erase(lexicon.words, "\n");
    return {lexicon, spec.vocabulary.phrases,
            spec.data_version == 1 ? WordBreaks::ascii : WordBreaks::unicode,
            data.has_scratchpads() ? Answers::scratchpad : plain};
}

ModelSetup model_setup(const RunSpec& spec, ModelSize size) {
    return {spec.model.settings, size.vocabulary, size.positions, spec.seed_for("weights"),
            size.arithmetic_version};
}

Layout training_layout(const RunSpec& spec) {
    if (spec.train.loss == "all") return Layout::every_token;
    return spec.model.plugin->factories->packed_rows ? Layout::trees : Layout::chains;
}

std::vector<Split> evaluated_splits(const RunSpec& spec, const Data& data) {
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
