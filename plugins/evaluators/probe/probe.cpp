// Linear probes on each layer: fitted on the validation split, scored on the first test split.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ridge.hpp"
#include "tomnn/findings.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"
#include "tomnn/safetensors.hpp"

namespace {

using namespace tomnn;

/// The places of a split at which states are read, and what is to be found there.
struct Sites {
    struct Target {
        std::vector<std::int64_t> rows, labels;
        std::vector<std::string> clusters;
    };
    std::vector<Example> examples;                                  // their questions are the rows
    std::vector<std::int64_t> indices;                              // of each row's example
    std::map<std::pair<std::string, std::string>, Target> targets;  // by family and target
};

bool has_labels(const Task& task, const Split& split) {
    for (std::int64_t index = 0; index < std::min<std::int64_t>(split.examples, 1024); ++index) {
        if (!task.probe_labels(split, index).empty()) return true;
    }
    return false;
}

Sites sites_of(const Evaluation& evaluation, const Split& split, std::int64_t wanted) {
    const Task& task = evaluation.task();
    Sites sites;
    const std::int64_t count = std::min(wanted, split.examples);
    const auto index_at = sample_of(task, split, count);
    for (std::int64_t rank = 0; rank < count; ++rank) {
        const std::int64_t index = index_at(rank);
        Example example = task.example(split, index);
        if (split.role == Role::test && evaluation.was_trained_on(example)) continue;
        const std::string cluster =
            cluster_of(task, split, index, example, example.questions.at(0));
        example.questions.clear();
        std::map<std::string, std::int64_t> rows;
        for (const ProbeLabel& label : task.probe_labels(split, index)) {
            const auto [row, added] = rows.emplace(label.prompt, sites.indices.size());
            if (added) {
                example.questions.push_back({label.prompt, "", {}});
                sites.indices.push_back(index);
            }
            Sites::Target& target = sites.targets[{label.family, label.target}];
            target.rows.push_back(row->second);
            target.labels.push_back(label.label);
            target.clusters.push_back(cluster);
        }
        sites.examples.push_back(std::move(example));
    }
    return sites;
}

probe::Features features(const HiddenStates& states, std::size_t layer, std::int64_t row) {
    return probe::Features(states.layers[layer]).subspan(row * states.width, states.width);
}

template <class Item>
TensorBytes tensor_of(const char* type, std::vector<std::int64_t> shape,
                      const std::vector<Item>& items) {
    return {type,
            std::move(shape),
            {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)}};
}

std::string states_file(const Sites& sites, const HiddenStates& states) {
    Safetensors file;
    const std::int64_t rows = std::ssize(sites.indices);
    file.tensors["example"] = tensor_of("I64", {rows}, sites.indices);
    for (std::size_t layer = 0; layer < states.layers.size(); ++layer) {
        file.tensors[fmt::format("layer{}", layer)] =
            tensor_of("F32", {rows, states.width}, states.layers[layer]);
    }
    for (const auto& [name, target] : sites.targets) {
        const std::string prefix = fmt::format("{}.{}.", name.first, name.second);
        file.tensors[prefix + "rows"] = tensor_of("I64", {std::ssize(target.rows)}, target.rows);
        file.tensors[prefix + "labels"] =
            tensor_of("I64", {std::ssize(target.labels)}, target.labels);
    }
    std::string bytes;
    write_safetensors(file, [&](std::string_view piece) { bytes += piece; });
    return bytes;
}

class Probe : public Evaluator {
  public:
    static Options options() {
        return {
            Option::integer("scenes", 1024, "Examples to fit the probes on, and to score them on.")
                .range(8, 65536),
            Option::number("penalty", 0.001,
                           "Ridge penalty, as a fraction of each feature's variance.")
                .range(1e-8, 1e3),
            Option::flag("save_states", false,
                         "Store the scored states and labels as probe/states.safetensors.")};
    }
    explicit Probe(const EvaluatorSetup& setup) : settings_(setup.settings) {}

    std::vector<Metric> finish(Evaluation& evaluation) override {
        const Task& task = evaluation.task();
        Predictor& model = evaluation.predictor();
        const std::vector<Split> all = task.splits();
        const auto fit_split = std::ranges::find(all, Role::validation, &Split::role);
        const auto test_split = std::ranges::find(evaluation.splits(), Role::test, &Split::role);
        if (fit_split == all.end() || test_split == evaluation.splits().end() ||
            !has_labels(task, *fit_split)) {
            evaluation.warn(
                "probe: needs a task with probe labels, a validation split and an evaluated test "
                "split");
            return {};
        }
        const Sites fit = sites_of(evaluation, *fit_split, settings_.integer("scenes"));
        const Sites test = sites_of(evaluation, *test_split, settings_.integer("scenes"));
        if (test.examples.empty()) return {};
        std::map<std::pair<std::string, std::string>, Tally> tallies;  // by slice and metric
        for (const bool untrained : {false, true}) {
            const HiddenStates fit_states = model.hidden_states(fit.examples, untrained);
            const HiddenStates test_states = model.hidden_states(test.examples, untrained);
            if (test_states.layers.empty()) {
                evaluation.warn("probe: this model does not show its hidden states");
                return {};
            }
            if (!untrained && settings_.flag("save_states")) {
                evaluation.save("states.safetensors", states_file(test, test_states));
            }
            for (const auto& [name, target] : test.targets) {
                const auto known = fit.targets.find(name);
                for (std::size_t layer = 0;
                     known != fit.targets.end() && layer < fit_states.layers.size(); ++layer) {
                    std::vector<probe::Features> samples;
                    for (const std::int64_t row : known->second.rows) {
                        samples.push_back(features(fit_states, layer, row));
                    }
                    const probe::RidgeClassifier classifier(samples, known->second.labels,
                                                            settings_.number("penalty"));
                    const std::string slice = fmt::format("{}/layer={}", name.first, layer);
                    Tally& score =
                        tallies[{slice, untrained ? "untrained_accuracy" : "probe_accuracy"}];
                    Tally& majority = tallies[{slice, "majority_accuracy"}];
                    for (std::size_t at = 0; at < target.rows.size(); ++at) {
                        const std::int64_t label = target.labels[at];
                        score.add(classifier.classify(
                                      features(test_states, layer, target.rows[at])) == label
                                      ? 1
                                      : 0,
                                  target.clusters[at]);
                        if (!untrained) {
                            majority.add(classifier.most_common() == label ? 1 : 0,
                                         target.clusters[at]);
                        }
                    }
                }
            }
        }
        std::vector<Metric> metrics;
        metrics.reserve(tallies.size());
        for (const auto& [key, tally] : tallies) {
            metrics.push_back({test_split->name, key.first, key.second, tally.proportion()});
        }
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& /*splits*/,
                 Account& account) const override {
        Plot plot{"probes",
                  "Linear probes",
                  "What a linear probe finds after each layer. Layer 0 is the embedding.",
                  Form::lines,
                  "layer",
                  "accuracy",
                  Unit::share};
        constexpr std::string_view before_layer = "/layer=";
        for (const auto& [name, series] : {std::pair{"probe_accuracy", "trained"},
                                           {"untrained_accuracy", "untrained"},
                                           {"majority_accuracy", "commonest label"}}) {
            for (const Metric& metric : metrics) {
                const std::size_t end = metric.slice.rfind(before_layer);
                if (metric.name == name)
                    plot.data.push_back({metric.slice.substr(0, end), series,
                                         metric.slice.substr(end + before_layer.size()), metric});
            }
        }
        std::ranges::stable_sort(plot.data, {},
                                 [](const Datum& datum) { return std::stoi(datum.place); });
        account.draw(plot);

        const Datum* best = nullptr;
        const Metric* control = nullptr;
        double most = 0;
        for (const Datum& datum : plot.data) {
            if (datum.series != "trained") continue;
            const Metric* own = nullptr;  // the better of the two controls
            for (const Datum& other : plot.data) {
                if (&other != &datum && other.metric.slice == datum.metric.slice &&
                    (own == nullptr || other.metric.estimate.value > own->estimate.value))
                    own = &other.metric;
            }
            if (own == nullptr || !(datum.metric.estimate.low > own->estimate.high)) continue;
            const double gain = datum.metric.estimate.value - own->estimate.value;
            if (gain <= most) continue;
            best = &datum;
            control = own;
            most = gain;
        }
        if (plot.data.empty()) return;
        if (best == nullptr)
            return account.say({"No probe beats its controls beyond the intervals."});
        account.say({fmt::format("Probes gain most from training for {} at layer {}: ", best->panel,
                                 best->place),
                     quantity_of(best->metric), ", against ", quantity_of(*control),
                     " for the better control."});
    }

  private:
    Settings settings_;
};

}  // namespace

TOMNN_EVALUATOR(Probe, "probe", "Linear probes on each layer, beside those of the untrained model")
