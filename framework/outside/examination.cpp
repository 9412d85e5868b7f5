#include "outside/examination.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/contest.hpp"
#include "eval/scoring.hpp"
#include "outside/interview.hpp"
#include "store/admission.hpp"
#include "store/provenance.hpp"
#include "store/repair.hpp"
#include "system/blame.hpp"
#include "system/signals.hpp"
#include "system/version.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

class OutsidePredictor : public Predictor {
  public:
    OutsidePredictor(Interview& interview, const Prompter& prompter)
        : interview_(interview), prompter_(prompter) {}
    std::vector<Prediction> predict(std::span<const Example> examples) override {
        return interview_.ask(examples, prompter_);
    }

  private:
    Interview& interview_;
    const Prompter& prompter_;
};

/// A run's task, checked for what a model needs of it.
struct Paper {
    Paper(const RunSpec& spec, const OutsideModel& model)
        : data(spec),
          scope{evaluated_splits(spec, data)},
          prompter(model, data, spec.seed_for("shots")) {
        for (const Split& split : scope.splits) require_answers_among_choices(data, split);
        for (const Component& part : spec.evaluators) {
            blaming(part.plugin->label, "setting up",
                    [&] { part.plugin->factories->evaluator({part.settings, 0}); });
        }
    }

    Data data;
    Scope scope;
    Prompter prompter;
};

/// A folder in which no question was ever answered belongs to no model, so a mistyped command can
/// be put right.
void vacate_if_unanswered(const fs::path& out) {
    const fs::path cache = answers_file(out);
    if (!fs::exists(cache) || !index_is_intact(out) ||
        MappedFile(cache).bytes().find("\"id\"") != std::string_view::npos) {
        return;
    }
    const std::vector<RunFolder> runs = runs_in(out);
    if (std::ranges::any_of(runs, &RunFolder::holds_work)) return;
    for (const RunFolder& run : runs) {
        for (const fs::path& file : {run.identity(), run.provenance()}) fs::remove(file);
    }
    fs::remove(cache);
}

void score_one(const RunSpec& spec, const Paper& paper, const RunFolder& folder,
               Interview& interview, const Listener& listener) {
    require_unchanged_files(spec);
    remove_partial_files(folder.path);
    if (folder.finished()) set_results_aside(folder);
    Provenance provenance(spec, folder, {1, 1, "outside", libtorch_release(), ""});
    OutsidePredictor predictor(interview, paper.prompter);
    Results results = score(spec, paper.data, paper.scope, predictor, nullptr, folder, listener);
    const Json about = interview.about();
    if (about.value("parameters", Json()).is_number_integer())
        results.parameters = about["parameters"];
    results.side_files = paper.data.side_checksums();
    provenance.add("model", about);
    finish_scoring(folder, results, provenance);
}

}  // namespace

void examine(const Candidate& candidate, const Sweep& sweep, const fs::path& out,
             const Listener& listener, const std::function<void()>& conclude) {
    std::optional<Paper> paper;
    std::vector<Identity> identities(sweep.runs.size());
    for (std::size_t at = sweep.runs.size(); at-- > 0;) {  // the first is left set up
        paper.emplace(sweep.runs[at], candidate.model);
        identities[at] = identity_of(sweep.runs[at]);
    }
    const OutputFolder folder(out, Purpose::scoring);
    vacate_if_unanswered(out);
    const std::vector<RunFolder> runs = folder.admit(sweep, identities, listener.note);

    catch_stop_signals();
    Interview interview(candidate.peer, candidate.batch_size, answers_file(out), listener);
    std::vector<std::string> warnings;
    for (const std::string& file : interview.changed_since_cached(candidate.files)) {
        warnings.push_back(fmt::format(
            "{} has changed since the answers in this folder were cached; if the model has changed "
            "with it, they are stale: choose another --out",
            file));
        listener.warn(warnings.back());
    }
    for (std::size_t at = 0; at < runs.size(); ++at) {
        if (at > 0 || !paper) paper.emplace(sweep.runs[at], candidate.model);
        paper->scope.warnings = warnings;
        score_one(sweep.runs[at], *paper, runs[at], interview, listener);
    }
    interview.finish();
    const FolderLock::Turn turn(folder.lock());
    conclude();
}

}  // namespace tomnn::host
