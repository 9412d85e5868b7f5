#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "cli/command.hpp"
#include "cli/experiment.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "report/card.hpp"
#include "store/migrate.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

void read_part(const std::string& text, host::Parallelism& parallelism) {
    const auto read = [](std::string_view digits, std::size_t& number) {
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
        return error == std::errc() && end == digits.end();
    };
    const std::vector<std::string_view> numbers = split_text(text, '/');
    if (numbers.size() == 2 && read(numbers[0], parallelism.part) &&
        read(numbers[1], parallelism.parts) && parallelism.part < parallelism.parts) {
        return;
    }
    throw InputError(
        fmt::format("--part {}: write I/N, with I from 0 to N - 1, as in --part 0/4", text));
}

std::string mode_of(const Arguments& arguments) {
    if (arguments.has("part") && !arguments.has("mpi")) return "none";
    return arguments.choice("mpi", {"auto", "data", "runs", "none"});
}

host::Parallelism parallelism_of(const Arguments& arguments, std::size_t runs, int ranks) {
    const std::string mode = mode_of(arguments);
    host::Parallelism parallelism{jobs_of(arguments), threads_of(arguments)};
    if (ranks > 1 && (mode == "data" || (mode == "auto" && runs == 1))) {
        if (parallelism.jobs > 1) {
            throw InputError(
                "--jobs: ranks that train one model together cannot also run several; add --mpi "
                "runs");
        }
        parallelism.data_parallel = host::engine().train_run;
    }
    if (arguments.has("part")) read_part(arguments.text("part"), parallelism);
    return parallelism;
}

/// A file that all ranks of this command find, without a look at the manifest. It lies as near to
/// the output as there is a folder, since they all must see that.
fs::path meeting_place(const Arguments& arguments) {
    const fs::path out = fs::absolute(arguments.text("out", "results"));
    fs::path folder = out;
    for (std::error_code error; !fs::is_directory(folder, error);) folder = folder.parent_path();
    const std::string command = fmt::format("{} {} {} {}", out.string(), arguments.text("MANIFEST"),
                                            arguments.list("set"), arguments.text("part"));
    return folder / fmt::format(".tomnn-ranks-{:016x}", host::hash_of(command));
}

std::unique_ptr<host::ProcessGroup> join_ranks(const Arguments& arguments) {
    const auto launch = mode_of(arguments) == "none" ? std::nullopt : host::launch();
    if (!launch) return std::make_unique<host::ProcessGroup>();
    if (!host::python_process().is_this) {
        try {
            host::restart_in_python();
        } catch (const InputError& error) {
            throw InputError(fmt::format("a command of {} ranks: {}", launch->size, error.what()));
        }
    }
    return host::engine().join_ranks(*launch, meeting_place(arguments));
}

void require_as_submitted(const host::Manifest& manifest, const host::Sweep& sweep) {
    const std::string_view submitted = host::environment_variable(submitted_variable);
    if (submitted.empty() || submitted == checksum_of(sweep)) return;
    throw InputError(
        fmt::format("{}, its data or a plugin has changed since it was submitted; undo that, or "
                    "submit it again",
                    manifest.file.string()));
}

/// A manifest and its runs, by the name of its baseline. The manifest's own model has no name.
using Resolved = std::map<std::string, std::pair<host::Manifest, host::Sweep>>;

Resolved resolve_all(const Arguments& arguments) {
    const host::Manifest manifest = manifest_of(arguments);
    Resolved all{{"", {manifest, host::resolve(manifest)}}};
    if (!arguments.has("rerun-baselines")) return all;
    const host::CardOptions card = host::card_options(manifest).value_or(host::CardOptions());
    if (card.baselines.empty()) {
        throw InputError(fmt::format(
            "--rerun-baselines: {} has no baselines; add [card.baselines.NAME], as suite.toml has",
            manifest.file.string()));
    }
    for (const auto& [name, keys] : card.baselines) {
        const host::Manifest own = host::with_baseline(manifest, name);
        all[name] = {own, host::resolve(own)};
    }
    return all;
}

/// The first experiment is the manifest's own, and any others are the baselines of its card.
void report_after(const Experiment& done, const std::vector<Experiment>& all, bool pdf) {
    if (all.size() == 1) return report_on(done.out, {}, pdf);
    report::write_report(report::load_runs({done.out}), done.out, report::Extent::tables);
    if (&done == &all.back()) lock_and_report_on(all[0].out, pdf);
}

int run(const Arguments& arguments) {
    outlive_readers();
    const auto group = join_ranks(arguments);
    std::vector<Experiment> experiments;
    const auto prepare = [&] {
        Resolved resolved = resolve_all(arguments);
        host::python_process().words_to_repeat.clear();
        for (auto& [name, own] : resolved) {
            auto& [manifest, sweep] = own;
            if (name.empty()) require_as_submitted(manifest, sweep);
            const host::Parallelism parallelism =
                parallelism_of(arguments, sweep.runs.size(), group->size());
            const fs::path out = name.empty() ? output_path(arguments, sweep.runs[0])
                                              : report::baseline_folder(experiments[0].out, name);
            // All runs of a folder have the same data, so that they can be compared.
            experiments.push_back(
                {manifest, std::move(sweep), parallelism, out, host::data_version_in(out)});
        }
    };
    if (const int code = agreed(*group, prepare)) return code;
    int worst = 0;
    for (const Experiment& experiment : experiments) {
        if (&experiment != experiments.data() && group->rank() == 0)
            say(fmt::format("The baseline {}:", experiment.out.filename().string()));
        double code = carry_out(experiment, *group, [&] {
            report_after(experiment, experiments, arguments.has("pdf"));
        });
        if (experiments.size() == 1) return static_cast<int>(code);
        if (group->rank() != 0) code = 0;
        group->sum(std::span(&code, 1));
        worst = std::max(worst, static_cast<int>(code));
        if (worst > 1)
            break;  // a failed run does not end the others, but bad input or a signal does
    }
    return worst;
}

}  // namespace

Command run_command() {
    return {"run",
            "Train and evaluate every run of a manifest; run it again to resume",
            {manifest_operand,
             set_flag,
             out_flag,
             jobs_flag,
             threads_flag,
             {"part", "I/N",
              "do every Nth run, from the Ith, counting from 0; all parts share the folder"},
             {"mpi", "MODE",
              "under torchrun, srun or mpirun: 'data' trains each run on all ranks, 'runs' divides "
              "the runs among the "
              "ranks, 'auto' takes 'data' if there is one run, and with 'none', as with --part, "
              "each process works alone"},
             {"rerun-baselines", "",
              "train the baselines of a report card too, in place of their stored scores"},
             pdf_flag},
            run};
}

}  // namespace tomnn::cli
