#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "report/table.hpp"
#include "store/stored.hpp"

namespace tomnn::cli {
namespace {

int ask(const Arguments& arguments) {
    const host::CheckpointRef saved = checkpoint_ref(arguments.text("RUN"), arguments);
    const host::Reply reply =
        host::engine().ask(saved, host::stored_model_spec(saved.run), arguments.text("context"),
                           arguments.text("prompt"), arguments.list("choice"), {.warn = warn});
    if (!reply.unseen.empty()) warn(reply.unseen);
    if (arguments.has("json")) {
        host::Json ranking = host::Json::array();
        for (const auto& [token, probability] : reply.ranking) {
            ranking.push_back({{"token", token}, {"probability", probability}});
        }
        host::Json json{{"answer", nullptr}, {"tokens", reply.tokens}, {"ranking", ranking}};
        if (reply.decided) json["answer"] = reply.writes ? reply.written : reply.ranking[0].first;
        if (reply.writes) json["scratchpad"] = reply.scratchpad;
        fmt::print("{}\n", host::dump(json));
        return 0;
    }
    if (!reply.scratchpad.empty())
        fmt::print("scratchpad: {}\n", report::printable(reply.scratchpad));
    if (reply.writes && reply.ranking.empty() && reply.decided)
        fmt::print("{}\n", report::printable(reply.written));
    if (!reply.decided) warn("the model has no best answer: a tie, or a NaN");
    for (std::size_t rank = 0;
         rank < std::min<std::size_t>(reply.ranking.size(), arguments.has("choice") ? SIZE_MAX : 5);
         ++rank) {
        fmt::print("{:<16} {:.6f}\n", report::printable(reply.ranking[rank].first),
                   reply.ranking[rank].second);
    }
    return 0;
}

}  // namespace

Command ask_command() {
    return {"ask",
            "Put one question to a trained run; the likeliest answers come first",
            {run_operand,
             step_flag,
             {"context", "TEXT", "the story", Count::required},
             {"prompt", "TEXT", "the question", Count::required},
             {"choice", "TEXT",
              "an answer to rank; give one for each (default: the whole vocabulary, or what the "
              "model writes)",
              Count::any},
             {"json", "", "print the token ids and every probability as JSON"}},
            ask};
}

}  // namespace tomnn::cli
