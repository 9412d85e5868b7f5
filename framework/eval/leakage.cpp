#include "eval/leakage.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "data/warnings.hpp"
#include "store/training_record.hpp"
#include "tomnn/safetensors.hpp"

namespace tomnn::host {
namespace {

/// A generated training split with more examples counts only as far as training got.
constexpr std::int64_t most_counted_whole = 200000;
/// More keys than this are not saved, and are made again from the task.
constexpr std::size_t most_saved_keys = 1 << 23;

}  // namespace

boost::unordered_flat_set<std::uint64_t> validation_keys(const RunSpec& spec, const Dataset& data,
                                                         const Vocabulary& vocabulary) {
    boost::unordered_flat_set<std::uint64_t> keys;
    for (const Split* split : data.all(Role::validation)) {
        for (const Example& example :
             data.bare_examples(*split, examples_for(*split, spec.train.validation_questions))) {
            const QuestionKeys own(vocabulary, example);
            keys.insert(own.questions.begin(), own.questions.end());
        }
    }
    return keys;
}

void LeakageFilter::read(const RunSpec& spec, const Dataset& data, std::int64_t earlier_steps,
                         std::int64_t steps, Slots& done) {
    if (done.empty() && data.find(Role::train) != nullptr && spec.train.is_steered()) {
        for (const std::uint64_t key : validation_keys(spec, data, *vocabulary_))
            keys_.insert(steering_key(key));
    }
    for (const Stream& stream : training_streams(data, spec.train)) {
        std::int64_t& slots = done[stream.split->name];
        slots = read(data, stream, training_order(spec, earlier_steps), steps, slots);
    }
}

std::int64_t LeakageFilter::read(const Dataset& data, const Stream& stream, const Random& order,
                                 std::int64_t steps, std::int64_t done) {
    const Split* split = stream.split;
    const std::int64_t asked = steps * stream.per_step, each = split->questions_per_example;
    const std::int64_t slots = data.reads_files(*split) || split->examples <= most_counted_whole
                                   ? split->examples
                                   : std::min(split->examples, (asked + each - 1) / each);
    constexpr std::int64_t at_once = 8192;
    for (std::int64_t first = done; first < slots; first += at_once) {
        std::vector<QuestionKeys> found(std::min(at_once, slots - first));
        at::parallel_for(0, std::ssize(found), 64, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t at = begin; at < end; ++at)
                found[at] =
                    keys_of(data.bare_example(*split, training_index(*split, order, first + at)));
        });
        for (const QuestionKeys& keys : found) {
            if (keys.story != 0) keys_.insert(keys.story);
            keys_.insert(keys.questions.begin(), keys.questions.end());
        }
    }
    return std::max(done, slots);
}

void LeakageFilter::add_training(const RunSpec& spec, const Dataset& data,
                                 std::int64_t earlier_steps, std::int64_t steps) {
    if (trainings_.empty() || trainings_[0].task != &data)
        trainings_.insert(trainings_.begin(), {"this run", &data});
    read(spec, data, earlier_steps, steps, own_slots_);
}

const Dataset* LeakageFilter::find_task(const RunFolder& run, const RunSpec& spec,
                                        const std::string& digest) {
    try {
        auto task = std::make_unique<StoredTask>(run, spec);
        if (task->data.find(Role::train) == nullptr ||
            (!digest.empty() && training_digest(task->data) != digest))
            return nullptr;
        return &tasks_.emplace_back(std::move(task))->data;
    } catch (const InputError&) {
        return nullptr;  // its plugin or its files are gone
    }
}

void LeakageFilter::add_stored(const CheckpointRef& saved, const Dataset* candidate,
                               bool same_task) {
    bool loaded = false;  // a run's saved keys include those of the runs before it
    std::set<fs::path> visited;
    try {
        for (CheckpointRef model = saved; visited.insert(fs::canonical(model.run.path)).second;) {
            const RunFolder& run = model.run;
            const RunSpec spec = stored_model_spec(run);
            const StoredVocabulary vocab = StoredVocabulary::load(run);
            const Dataset* task = same_task ? candidate : find_task(run, spec, vocab.digest);
            if (task == nullptr && candidate != nullptr && !vocab.digest.empty() &&
                training_digest(*candidate) == vocab.digest)
                task = candidate;
            trainings_.push_back({run.name(), task});
            loaded = loaded || load(run);
            if (!loaded && task == nullptr) complete_ = false;
            if (!loaded && task != nullptr) {
                const std::int64_t steps = train_stats(run).value_or(TrainStats()).steps;
                Slots none;
                read(spec, *task, vocab.earlier_steps, std::max(steps, model.step.value_or(0)),
                     none);
            }
            if (spec.train.start_from.empty()) return;
            model = CheckpointRef(spec.train.start_from);
            candidate = nullptr;
            same_task = false;
        }
    } catch (const InputError&) {
        trainings_.push_back({"an earlier run", nullptr});
        complete_ = complete_ && loaded;
    }
}

void LeakageFilter::save(const RunFolder& run) const {
    if (keys_.size() > most_saved_keys) return;
    std::vector<std::uint64_t> sorted(keys_.begin(), keys_.end());
    std::ranges::sort(sorted);
    const std::string_view bytes(reinterpret_cast<const char*>(sorted.data()),
                                 sorted.size() * sizeof(std::uint64_t));
    AtomicFile file(run.trained_questions());
    write_safetensors({{{"keys", {"I64", {std::ssize(sorted)}, bytes}}},
                       {{"complete", complete_ ? "true" : "false"}}},
                      [&](std::string_view piece) { file.write(piece); });
    file.commit();
}

bool LeakageFilter::load(const RunFolder& run) {
    try {
        const MappedFile file(run.trained_questions());
        Safetensors content = parse_safetensors(file.bytes(), "");
        const std::string_view bytes = content.tensors["keys"].bytes;
        std::vector<std::uint64_t> keys(bytes.size() / sizeof(std::uint64_t));
        if (!keys.empty()) std::memcpy(keys.data(), bytes.data(), keys.size() * sizeof keys[0]);
        keys_.insert(keys.begin(), keys.end());
        complete_ = complete_ && content.metadata["complete"] == "true";
        return true;
    } catch (const InputError&) {
        return false;
    }
}

}  // namespace tomnn::host
