#include "cli/score_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/program_options/parsers.hpp>
#include <boost/token_functions.hpp>
#include <set>

#include "external/prompt.hpp"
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

/// "command", "hf" or "url". A flag of another kind of model is refused.
std::string kind_of_model(const Arguments& arguments) {
    std::vector<std::string> kinds{"command", "hf", "url"};
    std::erase_if(kinds, [&](const std::string& kind) { return !arguments.has(kind); });
    if (kinds.size() != 1 || trim(arguments.text(kinds[0])).empty()) {
        throw InputError(
            "name one model to score, with --command CMD, with --hf NAME_OR_FOLDER, or with --url "
            "URL and --model NAME");
    }
    const std::map<std::string, std::vector<std::string>> owners{
        {"chat", {"hf"}},     {"model", {"url"}},   {"concurrency", {"url"}},
        {"retries", {"url"}}, {"request", {"url"}}, {"max-tokens", {"hf", "url"}}};
    for (const auto& [flag, fitting] : owners) {
        if (!arguments.has(flag) || std::ranges::count(fitting, kinds[0]) > 0) continue;
        throw InputError(
            fmt::format("--{} is for a model given with --{}", flag, fmt::join(fitting, " or --")));
    }
    return kinds[0];
}

/// The URL is stored, so it must hold no secret. Nor does a message repeat it.
std::string checked_url(const Arguments& arguments) {
    std::string url(trim(arguments.text("url")));
    if (url.find_first_of("@?#") != std::string::npos) {
        throw InputError(
            "--url may have no user name, password or query, since it is stored with the results; "
            "put the key into OPENAI_API_KEY");
    }
    if (!url.starts_with("http://") && !url.starts_with("https://"))
        throw InputError(
            "--url must start with http:// or https://, as in http://127.0.0.1:8000/v1");
    for (const std::string_view ending : {"/", "/chat/completions"}) {
        if (url.ends_with(ending)) url.resize(url.size() - ending.size());
    }
    return url;
}

/// The fields of each request, beside the model and the messages.
std::string request_of(const Arguments& arguments) {
    host::Json fields{{"temperature", 0}};
    if (arguments.has("max-tokens"))
        fields["max_tokens"] = arguments.integer("max-tokens", 0, 1, 1 << 30);
    const host::Json given = host::Json::parse(arguments.text("request", "{}"), nullptr, false);
    if (!given.is_object() || given.contains("messages") || given.contains("model") ||
        given.contains("stream")) {
        throw InputError(
            R"(--request takes a JSON object without "model", "messages" and "stream", as in '{"seed": 1}'; null leaves a field out)");
    }
    fields.merge_patch(given);
    return host::dump(fields);
}

host::ExternalModel served_model(const Arguments& arguments) {
    if (trim(arguments.text("model")).empty())
        throw InputError("--url needs --model NAME, the name that the server knows the model by");
    host::ExternalModel served{
        {.source = arguments.text("model"),
         .url = checked_url(arguments),
         .request = request_of(arguments)},
        {.command = host::python_command("python/tomnn_served.py"), .any_order = true},
        1 << 20};
    served.endpoint.command.insert(
        served.endpoint.command.end(),
        {"--url=" + served.model.url, "--model=" + served.model.source,
         "--request=" + served.model.request,
         fmt::format("--concurrency={}", arguments.integer("concurrency", 8, 1, 512)),
         fmt::format("--retries={}", arguments.integer("retries", 8, 0, 1000)),
         fmt::format("--timeout={}", arguments.integer("timeout", 600, 0, 1 << 30))});
    return served;
}

host::ExternalModel hugging_face_model(const Arguments& arguments) {
    host::ExternalModel local{
        {.source = source_of_hugging_face(arguments.text("hf")), .chat = arguments.has("chat")},
        {.command = host::python_command("python/tomnn_score.py"),
         .timeout = arguments.integer("timeout", 0, 0, 1 << 30)},
        32,
        {host::share_folder() / "python/tomnn/hugging_face/scorer.py"}};
    local.endpoint.command.push_back("--model=" + arguments.text("hf"));
    if (local.model.chat) local.endpoint.command.emplace_back("--chat");
    if (arguments.has("max-tokens")) {
        const std::int64_t most = arguments.integer("max-tokens", 0, 1, 1 << 30);
        local.model.request = host::dump({{"max_tokens", most}});
        local.endpoint.command.push_back(fmt::format("--max-tokens={}", most));
    }
    return local;
}

host::ExternalModel program_model(const Arguments& arguments) {
    const bool by_socket = arguments.has("socket");
    host::ExternalModel program{
        {arguments.text("command")},
        {.timeout = arguments.integer("timeout", by_socket ? 0 : 60, 0, 1 << 30)},
        32};
    if (by_socket) {
        program.endpoint.socket = static_cast<int>(arguments.integer("socket", 0, 3, 1 << 30));
        program.anonymous = arguments.has("anonymous");
    } else {
        program.endpoint.command = {"/bin/sh", "-c", program.model.source};
        program.files = files_named_in(program.model.source);
    }
    return program;
}

}  // namespace

host::ExternalModel external_model_of(const Arguments& arguments) {
    const std::string kind = kind_of_model(arguments);
    const std::map<std::string, host::ExternalModel (*)(const Arguments&)> makers{
        {"command", program_model}, {"hf", hugging_face_model}, {"url", served_model}};
    host::ExternalModel external = makers.at(kind)(arguments);
    external.batch_size = arguments.integer("batch", external.batch_size, 1, 1 << 20);
    external.model.shots = arguments.integer("shots", 0, 0, 1000);
    if (kind != "command" || arguments.has("template") || external.model.shots > 0) {
        external.model.prompt_template = arguments.text(
            "template",
            std::string(kind == "url" ? host::instructing_template : host::plain_template));
        host::check_template(external.model.prompt_template);
    }
    return external;
}

std::string label_of_model(const Arguments& arguments) {
    const std::string text = single_spaced(
        decode_text(arguments.text("model", arguments.text("hf", arguments.text("command"))),
                    "the model's name"));
    if (!arguments.has("command") || arguments.has("socket")) return text;
    std::vector<std::string_view> words = split_text(text, ' ');
    for (std::string_view& word : words) word.remove_prefix(word.rfind('/', word.size() - 2) + 1);
    return fmt::format("{:.60}", fmt::to_string(fmt::join(words, " ")));
}

}  // namespace tomnn::cli
