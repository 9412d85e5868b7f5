#include <boost/unordered/unordered_flat_map.hpp>
#include <mutex>

#include "python/kinds.hpp"

namespace tomnn::python {
namespace {

Question question_from(const Json& written) {
    Question question{written[0], written[1], written[2]};
    for (const auto& [name, value] : written[3].items()) {
        question.tags.emplace_back(name, value.is_string() ? Scalar(value.get<std::string>())
                                                           : Scalar(value.get<std::int64_t>()));
    }
    for (const auto& [name, answer] : written[4].items())
        question.baselines.emplace_back(name, answer);
    for (const auto& [name, answer] : written[5].items())
        question.rules.push_back({name, {answer.get<std::string>()}, RuleKind::rival});
    if (!written[6].is_null()) question.scratchpad = written[6];
    return question;
}

/// The host reads an example several times, and Python is slow, so the first ones are kept as text.
struct KeptExamples {
    /// The runs of a sweep that follow one another on the same data share them.
    static std::shared_ptr<KeptExamples> of(const std::string& reference, const TaskSetup& setup) {
        static std::pair<std::string, std::shared_ptr<KeptExamples>> last;
        std::string key = reference + std::to_string(setup.seed);
        for (const auto& [name, entry] : setup.settings.entries())
            key += ";" + to_toml(entry.value);
        if (key != last.first) last = {key, std::make_shared<KeptExamples>()};
        return last.second;
    }

    void add(const Split& split, std::int64_t index, const std::string& text) {
        constexpr std::size_t most_bytes = std::size_t{1} << 27, overhead = 64;
        if (bytes > most_bytes) return;
        by_split[split.name].emplace(index, text);
        bytes += text.size() + overhead;
    }

    std::map<std::string, boost::unordered_flat_map<std::int64_t, std::string>> by_split;
    std::size_t bytes = 0;
};

/// Threads that fought over the GIL would be slower than one.
std::mutex task_mutex;

class PythonTask : public Task {
  public:
    PythonTask(const std::string& reference, const TaskSetup& setup)
        : object_(reference, setup.settings, {{"seed", setup.seed}}),
          kept_(KeptExamples::of(reference, setup)) {}

    std::vector<Split> splits() const override {
        const std::map<std::string, Role> roles{{"train", Role::train},
                                                {"validation", Role::validation}};
        std::vector<Split> all;
        for (const Json& split : call("splits")) {
            const std::string name = split.at("name");
            all.push_back({.name = name,
                           .role = roles.contains(name) ? roles.at(name) : Role::test,
                           .examples = split.at("examples"),
                           .questions_per_example = split.at("questions"),
                           .uneven = split.at("uneven")});
        }
        return all;
    }

    Example example(const Split& split, std::int64_t index) const override {
        const Json texts =
            call("examples", {{"split", split.name}, {"indices", Json::array({index})}});
        return example_from(Json::parse(texts[0].get<std::string>()));
    }

    Example bare_example(const Split& split, std::int64_t index) const override {
        return std::move(bare_examples(split, {&index, 1})[0]);
    }

    std::vector<Example> bare_examples(const Split& split,
                                       std::span<const std::int64_t> indices) const override {
        std::vector<Example> examples;
        for (const std::string& text : written(split, indices))
            examples.push_back(example_from(Json::parse(text)));
        return examples;
    }

    Lexicon lexicon() const override { return {.words = call("words"), .sampled = true}; }
    bool fair_when_spread() const override { return true; }

    std::vector<std::string> pair_kinds(const Split& split) const override {
        return call("pair_kinds", {{"split", split.name}});
    }

    std::optional<Pair> pair(const Split& split, const std::string& kind,
                             std::int64_t index) const override {
        const Json both = call("pair", {{"split", split.name}, {"kind", kind}, {"index", index}});
        if (both.is_null()) return std::nullopt;
        return Pair{example_from(both[0]), example_from(both[1])};
    }

    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override {
        std::vector<ProbeLabel> labels;
        for (const Json& label : call("probe_labels", {{"split", split.name}, {"index", index}}))
            labels.push_back({label[0], label[0], "", label[1]});
        return labels;
    }

  private:
    Json call(const char* method, const Json& arguments = Json::object()) const {
        const std::scoped_lock lock(task_mutex);
        return object_.call(method, arguments).value;
    }

    std::vector<std::string> written(const Split& split,
                                     std::span<const std::int64_t> indices) const {
        const std::scoped_lock lock(task_mutex);
        const auto& kept = kept_->by_split[split.name];
        std::vector<std::string> texts(indices.size());
        std::vector<std::int64_t> missing;
        for (std::size_t at = 0; at < indices.size(); ++at) {
            const auto found = kept.find(indices[at]);
            if (found == kept.end()) missing.push_back(indices[at]);
            if (found != kept.end()) texts[at] = found->second;
        }
        if (missing.empty()) return texts;
        const Json fresh =
            object_.call("examples", {{"split", split.name}, {"indices", missing}}).value;
        for (std::size_t at = 0, next = 0; at < indices.size(); ++at) {
            if (!texts[at].empty()) continue;
            texts[at] = fresh[next++];
            kept_->add(split, indices[at], texts[at]);
        }
        return texts;
    }

    Object object_;
    std::shared_ptr<KeptExamples> kept_;
};

}  // namespace

Example example_from(const Json& written) {
    if (written[0].is_string()) {
        Example example{written[0], {}};
        for (const Json& question : written[1])
            example.questions.push_back(question_from(question));
        return example;
    }
    std::vector<std::optional<std::string>> targets;
    for (const Json& target : written[1])
        targets.push_back(target.is_null() ? std::nullopt
                                           : std::optional(target.get<std::string>()));
    Example example = per_position(written[0], targets, written[2]);
    for (Question& question : example.questions) question.open_ended = written[3];
    return example;
}

std::unique_ptr<Task> make_task(const std::string& reference, const TaskSetup& setup) {
    return std::make_unique<PythonTask>(reference, setup);
}

}  // namespace tomnn::python
