#include <fmt/format.h>

#include "cli/score_model.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "store/folder.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

int score(const Arguments& arguments) {
    outlive_readers();
    host::ExternalModel external = external_model_of(arguments);
    host::Sweep sweep = host::resolve(manifest_of(arguments), external.model.component());
    if (arguments.has("hf"))
        external.endpoint.command.push_back("--device=" + sweep.runs[0].train.device);

    // Tables tell experiments apart by their names, so the model's takes the manifest's place.
    const std::string label = label_of_model(arguments);
    std::vector<std::string> changes = arguments.list("set");
    for (const char* flag : {"shots", "template", "chat", "max-tokens", "request"}) {
        if (arguments.has(flag))
            changes.push_back(fmt::format("{}={}", flag, arguments.text(flag)));
    }
    const std::string variation = host::overrides_name(changes);
    fs::path out = arguments.text(
        "out",
        fmt::format("results/{}_{}{}", host::file_name_for(sweep.runs[0].top.name, 60),
                    host::file_name_for(label, 40), variation.empty() ? "" : "_" + variation));
    // Another model of that name keeps its results.
    const std::string usual = out;
    for (int number = 2; external.anonymous && !arguments.has("out") && fs::exists(out); ++number)
        out = fmt::format("{}_{}", usual, number);
    for (host::RunSpec& spec : sweep.runs) {
        if (spec.top.given.entries().at("name").origin.starts_with("--set ")) continue;
        spec.top.given.set("name", label, "the command line");
    }

    host::engine().score_external(external, sweep, out, {.note = say, .warn = warn},
                                  [&] { report_on(out); });
    return 0;
}

}  // namespace

Command score_command() {
    return {
        "score",
        "Put a manifest's questions to an external model; run it again to resume",
        {manifest_operand,
         {"command", "CMD",
          "a shell command that reads questions and writes answers, as lines of JSON"},
         {"hf", "NAME_OR_FOLDER", "a causal or encoder-decoder language model of Hugging Face"},
         {"url", "URL", "a server of the OpenAI chat protocol; its key is OPENAI_API_KEY"},
         {"model", "NAME", "with --url: the model to ask for"},
         set_flag,
         {"out", "DIR", "the output folder (default: results/<name>_<model>)"},
         {"template", "TEXT",
          "the text that the model reads, with {context}, {prompt}, {choices}, {lettered_choices} "
          "and {instruction}"},
         {"shots", "N", "put N solved training examples before each question"},
         {"chat", "", "put the prompt into the model's chat template"},
         {"max-tokens", "N",
          "the longest reply (default: 256 with --hf, and the server's own with --url)"},
         {"concurrency", "N", "with --url: how many requests at once (default: 8)"},
         {"retries", "N", "with --url: how often to repeat a request that fails (default: 8)"},
         {"request", "JSON", "with --url: further fields of each request; null leaves one out"},
         {"batch", "N", "how many questions to send before each empty line (default: 32)"},
         {"timeout", "SECONDS",
          "how long to wait for an answer; 0 for no limit (default: 60; 0 with --hf; 600 with "
          "--url)"},
         {"socket", "NUMBER",
          "talk to the model on this open file descriptor; --command then only names it"},
         {"anonymous", "", "with --socket: other models may have that name, so reuse no answers"}},
        score};
}

}  // namespace tomnn::cli
