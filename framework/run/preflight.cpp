// The worker's side of sweep/preflight.hpp.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/warnings.hpp"
#include "eval/eval_set.hpp"
#include "manifest/spec_json.hpp"
#include "model/causality.hpp"
#include "model/device.hpp"
#include "model/hardware.hpp"
#include "run/plan.hpp"
#include "run/services.hpp"
#include "run/warm_start.hpp"
#include "sweep/preflight.hpp"
#include "system/limits.hpp"

namespace tomnn::host {
namespace {

/// A model that reads later tokens, or other rows, would get false scores.
void require_honest_model(const RunSpec& spec, const Plan& plan, std::int64_t longest) {
    // A Python model may have kernels that only a GPU runs.
    const bool gpu = !spec.model.plugin->recipe.is_null() && spec.train.device != "cpu" &&
                     usable_gpus() > 0 && try_gpus().empty();
    const c10::Device device = device_for(spec.train, {.gpu = gpu});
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
        if (task_ && same_splits(next->data().splits(), task_->data().splits())) return;
        task_ = std::move(next);
    }

    std::string key_;
    std::uint64_t seed_ = 0;
    Tags facts_;
    std::unique_ptr<TaskCache> task_;
};

}  // namespace

int serve_preflight(const Json& request, const Send& send) {
    Preflighter preflighter;
    return answer_each(request, send, [&](const Json& item) {
        kernels_in_use();  // a bad TOMNN_KERNELS is bad input too
        return message_of(preflighter.check(spec_from_json(item.at("spec")), item.at("depth")));
    });
}

}  // namespace tomnn::host
