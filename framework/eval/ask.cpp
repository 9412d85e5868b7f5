#include "eval/ask.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "eval/predictor.hpp"
#include "model/trained.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

Reply ask(const RunFolder& run, const RunSpec& spec, const std::string& context,
          const std::string& prompt, std::vector<std::string> choices, const Listener& listener) {
    const Trained model(run, spec, at::kCPU, listener);
    const Vocabulary& vocabulary = model.words.vocabulary;
    for (const std::string& choice : choices) {
        if (vocabulary.id(choice) != Vocabulary::unknown) continue;
        throw InputError(fmt::format("--choice {}: the model has no such word; did you mean {}?",
                                     choice, nearest(choice, vocabulary.tokens())));
    }
    if (choices.empty()) choices = vocabulary.tokens();
    const Example example{context, {{prompt, "", choices}}};
    const Prediction prediction =
        NetworkPredictor(model.network, vocabulary, 1).predict({&example, 1}).at(0);
    UnseenWords unseen(vocabulary, model.words.coverage.untrained);
    unseen.add(example);
    Reply reply{{}, !prediction.choice.empty(), {}, unseen.summary()};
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
