#include "run/preflight.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tuple>

#include "data/warnings.hpp"
#include "eval/eval_set.hpp"
#include "manifest/spec_json.hpp"
#include "model/causality.hpp"
#include "model/device.hpp"
#include "run/warm_start.hpp"
#include "system/limits.hpp"
#include "system/python.hpp"

namespace tomnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split, name, role, examples, questions_per_example, cluster_tag,
                                   uneven)

namespace host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelSize, vocabulary, positions, arithmetic_version, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, splits, size, side_checksums, parameters, steps, tokens,
                                   flops, weight_bytes, activation_bytes, logit_bytes,
                                   scoring_bytes, remarks, longest_input)

namespace {

Json message_of(const Preflight& result) {
    const Plan plan = result.plan.value_or(Plan());
    return {{"plan", plan}, {"facts", json_of(plan.facts)}, {"warnings", result.warnings}};
}

Preflight preflight_from(const Json& message) {
    Plan plan = message.at("plan");
    for (const auto& [name, value] : message.at("facts").items()) {
        plan.facts.insert(plan.facts.end(),
                          {name, value.is_string() ? Scalar(value.get<std::string>())
                                                   : Scalar(value.get<std::int64_t>())});
    }
    return {std::move(plan), message.at("warnings")};
}

/// The same for runs whose data differs in the seed at most.
std::string data_key(const RunSpec& spec) {
    return fmt::format("{}{}{}{}{}", signature_of(spec.task), spec.vocabulary.phrases,
                       spec.vocabulary.digits, spec.vocabulary.answers, spec.train.start_from);
}

/// A model that reads later tokens, or other rows, would get false scores.
void require_honest_model(const RunSpec& spec, const Plan& plan, std::int64_t longest) {
    // A Python model may have kernels that only a GPU runs.
    const c10::Device device = python_process().is_this ? device_for(spec.train, 0) : at::kCPU;
    const std::string cause =
        cause_of_false_scores([&] { return LoadedModel(spec, plan.size, device); }, longest);
    if (cause.empty()) return;
    throw InputError(fmt::format(
        "{}: {} is refused, since its scores would be false: {}. The logits after a token must "
        "follow from that token and those before it in its row",
        spec.model.settings.entries().at("plugin").origin, spec.model.plugin->label, cause));
}

/// A task that is set up, with all that has been worked out on it.
class TaskCache {
  public:
    explicit TaskCache(const RunSpec& spec) : spec_(spec) {}

    const Dataset& data() const { return data_; }

    Preflight check(const RunSpec& spec, Depth depth) {
        Preflight result{planner_.plan(spec)};
        if (depth != Depth::data_warnings) {
            // One that is too large for this machine is refused later, for that.
            if (spec.train.check_model && !spec.model.plugin->build.empty() &&
                result.plan->weight_bytes / 2 < usable_memory() &&
                !honest_models_.contains(signature_of(spec.model))) {
                require_honest_model(spec, *result.plan, result.plan->longest_input);
                honest_models_.insert(signature_of(spec.model));
            }
            return result;
        }
        const std::pair key(steering_remark(spec), spec.evaluation.splits);
        if (!warnings_.contains(key)) warnings_[key] = data_warnings_of(spec);
        result.warnings = warnings_.at(key);
        return result;
    }

  private:
    /// What a run would say of its data, as far as that is known before training.
    std::vector<std::string> data_warnings_of(const RunSpec& spec) const {
        const ModelSize unsized;
        StoredVocabulary vocab{vocabulary_, unsized, coverage_of(data_, vocabulary_), ""};
        LeakageFilter leakage(vocabulary_);
        if (const auto start = WarmStart::of(spec)) {
            start->add_to(vocab);
            leakage.add_stored(start->saved());
        }
        leakage.add_training(spec, data_, 0, 0);
        const QuestionFilter filter(spec, data_, vocab, leakage);
        std::vector<std::string> all = training_warnings(data_, filter.choice_filter);
        const std::int64_t questions = leakage.has_questions() ? spec.evaluation.questions : 256;
        std::ranges::move(make_eval_set(filter, questions).warnings, std::back_inserter(all));
        if (spec.model.plugin->has_tokenizer) return all;
        std::ranges::move(word_warnings(data_, vocabulary_, vocab.coverage),
                          std::back_inserter(all));
        return all;
    }

    RunSpec spec_;  // a task may keep a reference to its settings
    Dataset data_{spec_};
    Vocabulary vocabulary_ = run_vocabulary(spec_, data_);
    Planner planner_{data_, vocabulary_};
    std::set<std::string> honest_models_;
    std::map<std::pair<std::string, std::vector<std::string>>, std::vector<std::string>> warnings_;
};

/// It keeps one task at a time, so it should be shown the runs in the order of their data.
class Preflighter {
  public:
    Preflight check(const RunSpec& spec, Depth depth) {
        const std::string key = data_key(spec);
        if (key != key_) task_.reset();
        if (!task_ || (spec.seed() != seed_ && !task_->data().reads_files())) set_up(spec);
        key_ = key;
        seed_ = spec.seed();
        Preflight result = task_->check(spec, depth);
        if (result.plan) result.plan->facts = facts_;
        return result;
    }

  private:
    void set_up(const RunSpec& spec) {
        auto next = std::make_unique<TaskCache>(spec);
        facts_ = next->data().facts();
        if (task_ && Json(next->data().splits()) == Json(task_->data().splits())) return;
        task_ = std::move(next);
    }

    std::string key_;
    std::uint64_t seed_ = 0;
    Tags facts_;
    std::unique_ptr<TaskCache> task_;
};

}  // namespace

std::vector<Preflight> preflight(const std::vector<RunSpec>& runs, Depth depth) {
    // In Python the worker stays for the runs, and it alone opens a GPU.
    if (runs.size() == 1 && (!python_process().is_this || depth == Depth::data_warnings))
        return {Preflighter().check(runs[0], depth)};

    std::map<Description, std::size_t> firsts;
    std::map<std::string, std::size_t> tasks;  // numbered as they come
    std::vector<std::size_t> stand_ins;
    std::vector<std::tuple<std::size_t, std::uint64_t, std::size_t>> order;  // task, seed, run
    for (std::size_t run = 0; run < runs.size(); ++run) {
        Description setting = describe(runs[run]);
        if (depth == Depth::settings) setting.erase("seed");
        stand_ins.push_back(firsts.emplace(std::move(setting), run).first->second);
        if (stand_ins[run] != run) continue;
        order.emplace_back(tasks.emplace(data_key(runs[run]), tasks.size()).first->second,
                           runs[run].seed(), run);
    }
    std::ranges::sort(order);
    std::vector<Json> items;
    items.reserve(order.size());
    for (const auto& [task, seed, run] : order)
        items.push_back({{"spec", to_json(runs[run])}, {"depth", depth}});

    std::vector<Preflight> preflights(runs.size());
    map_in_worker("preflight", items, [&](std::size_t item, const Answer& answer) {
        if (answer.bad_input) throw InputError(answer.failure);
        preflights[std::get<2>(order[item])] = answer.failure.empty()
                                                   ? preflight_from(answer.value)
                                                   : Preflight{.failure = answer.failure};
    });
    for (std::size_t run = 0; run < runs.size(); ++run) {
        if (stand_ins[run] != run) preflights[run].plan = preflights[stand_ins[run]].plan;
    }
    return preflights;
}

int serve_preflight(const Json& request, const Send& send) {
    Preflighter preflighter;
    return answer_each(request, send, [&](const Json& item) {
        return message_of(preflighter.check(spec_from_json(item.at("spec")), item.at("depth")));
    });
}

}  // namespace host
}  // namespace tomnn
