#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/program_options/parsers.hpp>
#include <boost/token_functions.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "external/prompt.hpp"
#include "external/score_external.hpp"
#include "store/folder.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// A folder of weights is known by what it holds, since it can be written again.
std::string source_of_hugging_face(const std::string& name) {
    std::error_code error;
    if (!fs::is_directory(name, error)) return name;
    std::set<std::string> checksums;
    for (const auto& entry : fs::directory_iterator(name)) {
        checksums.insert(entry.path().filename().string() + host::checksum_now(entry.path()));
    }
    return fmt::format("a folder with checksum {:016x}", host::hash_of(host::dump(checksums)));
}

std::vector<std::string> files_named_in(const std::string& command) {
    std::vector<std::string> words;
    try {
        words = boost::program_options::split_unix(command);
    } catch (const boost::escaped_list_error&) {
        return {};  // only the shell reads it
    }
    std::error_code error;
    for (std::string& word : words) {  // as in --weights=FILE
        if (!fs::exists(word, error)) word.erase(0, word.find('=') + 1);
    }
    std::erase_if(words,
                  [&](const std::string& word) { return !fs::is_regular_file(word, error); });
    return words;
}

host::ExternalModel external_model_of(const Arguments& arguments) {
    const bool hf = arguments.has("hf");
    if (hf == arguments.has("command") || trim(arguments.text(hf ? "hf" : "command")).empty()) {
        throw InputError("name one model to score, with --command CMD or with --hf NAME_OR_FOLDER");
    }
    if (arguments.has("chat") && !hf) throw InputError("--chat is for a model given with --hf");
    host::ExternalModel external{
        {hf ? source_of_hugging_face(arguments.text("hf")) : arguments.text("command"), "",
         arguments.integer("shots", 0, 0, 1000), arguments.has("chat")},
        {.timeout =
             arguments.integer("timeout", hf || arguments.has("socket") ? 0 : 60, 0, 1 << 30)},
        arguments.integer("batch", 32, 1, 1 << 20)};
    if (hf || arguments.has("template") || external.model.shots > 0) {
        external.model.prompt_template =
            arguments.text("template", std::string(host::plain_template));
        host::check_template(external.model.prompt_template);
    }
    if (hf) {
        external.endpoint.command = host::python_command("python/tomnn_score.py");
        external.files = {host::share_folder() / "python/tomnn/hugging_face/scorer.py"};
        external.endpoint.command.push_back("--model=" + arguments.text("hf"));
        if (external.model.chat) external.endpoint.command.emplace_back("--chat");
    } else if (arguments.has("socket")) {
        external.endpoint.socket = static_cast<int>(arguments.integer("socket", 0, 3, 1 << 30));
        external.anonymous = arguments.has("anonymous");
    } else {
        external.endpoint.command = {"/bin/sh", "-c", external.model.source};
        external.files = files_named_in(external.model.source);
    }
    return external;
}

/// A command is shown without its folders.
std::string label_of(const Arguments& arguments) {
    const std::string text = single_spaced(
        decode_text(arguments.text("hf", arguments.text("command")), "the model's name"));
    if (arguments.has("hf") || arguments.has("socket")) return text;
    std::vector<std::string_view> words = split_text(text, ' ');
    for (std::string_view& word : words) word.remove_prefix(word.rfind('/', word.size() - 2) + 1);
    return fmt::format("{:.60}", fmt::to_string(fmt::join(words, " ")));
}

int score(const Arguments& arguments) {
    outlive_readers();
    host::ExternalModel external = external_model_of(arguments);
    host::Sweep sweep = host::resolve(manifest_of(arguments), external.model.component());
    if (arguments.has("hf"))
        external.endpoint.command.push_back("--device=" + sweep.runs[0].train.device);

    // Tables tell experiments apart by their names, so the model's takes the manifest's place.
    const std::string label = label_of(arguments);
    std::vector<std::string> changes = arguments.list("set");
    for (const char* flag : {"shots", "template", "chat"}) {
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

    host::score_external(external, sweep, out, {.note = say, .warn = warn},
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
         set_flag,
         {"out", "DIR", "the output folder (default: results/<name>_<model>)"},
         {"template", "TEXT",
          "the text that the model reads, with {context}, {prompt} and {choices} (default: "
          "'{context} {prompt}')"},
         {"shots", "N", "put N solved training examples before each question"},
         {"chat", "", "put the prompt into the model's chat template"},
         {"batch", "N", "how many questions to send before each empty line (default: 32)"},
         {"timeout", "SECONDS",
          "how long to wait for an answer; 0 for no limit (default: 60, and 0 with --hf)"},
         {"socket", "NUMBER",
          "talk to the model on this open file descriptor; --command then only names it"},
         {"anonymous", "", "with --socket: other models may have that name, so reuse no answers"}},
        score};
}

}  // namespace tomnn::cli
