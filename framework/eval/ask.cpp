#include "eval/ask.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "eval/predictor.hpp"
#include "model/restored_run.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

Reply ask(const CheckpointRef& saved, const RunSpec& spec, std::string context, std::string prompt,
          std::vector<std::string> choices, const Listener& listener) {
    const RestoredRun model(saved, spec, at::kCPU, listener);
    if (model.network.text() != nullptr) {
        throw InputError(
            "ask is for models with the task's own words; use 'tomnn export', and ask this one in "
            "transformers");
    }
    const Vocabulary& vocabulary = model.vocab.vocabulary;
    if (vocabulary.is_nfc()) {
        for (std::string* text : {&context, &prompt}) *text = to_nfc(*text);
        for (std::string& choice : choices) choice = to_nfc(choice);
    }
    for (const std::string& choice : choices) {
        if (ChoiceFilter(vocabulary).id_of(choice) != Vocabulary::unknown) continue;
        throw InputError(fmt::format("--choice {}: the model has no such word; did you mean {}?",
                                     choice, nearest(choice, vocabulary.tokens())));
    }
    if (choices.empty() && !vocabulary.sequences()) choices = vocabulary.tokens();
    const Example example{context, {{prompt, "", choices}}};
    const Prediction prediction =
        ModelPredictor(model.network, vocabulary, {64}).predict({&example, 1}).at(0);
    UnseenWords unseen(vocabulary, model.vocab.coverage.untrained);
    unseen.add(example);
    Reply reply{{}, !prediction.choice.empty(), {}, unseen.summary()};
    if (vocabulary.sequences()) {
        reply.writes = true;
        reply.scratchpad = prediction.scratchpad.value_or("");
        reply.written = prediction.choice;
    }
    vocabulary.encode(context + " " + prompt, reply.tokens);
    for (std::size_t index = 0; index < choices.size(); ++index) {
        reply.ranking.emplace_back(choices[index], prediction.probabilities[index]);
    }
    if (reply.decided) {
        std::ranges::stable_sort(reply.ranking, std::greater(),
                                 [](const auto& item) { return item.second; });
    }
    return reply;
}

}  // namespace tomnn::host
