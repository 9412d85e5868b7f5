#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include <future>
#include "cli/command.hpp"
#include "cli/experiment.hpp"
#include "cli/terminal.hpp"
#include "store/migrate.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// Overrides go into the default name, so that a variation does not collide with the original.
fs::path output_path(const Arguments& arguments, const host::RunSpec& spec) {
    if (arguments.has("out")) return arguments.text("out");
    const std::string changes = host::overrides_name(arguments.list("set"));
    return fs::path("results") /
           (host::file_name_for(spec.top.name) + (changes.empty() ? "" : "_" + changes));
}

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

host::Parallelism parallelism_of(const Arguments& arguments, std::size_t runs, int ranks) {
    const std::string mode = arguments.choice("mpi", {"auto", "data", "runs"});
    host::Parallelism parallelism{static_cast<int>(arguments.integer("jobs", 1, 1, 4096)),
                                  static_cast<int>(arguments.integer("threads", 0, 1, 1024)),
                                  ranks > 1 && (mode == "data" || (mode == "auto" && runs == 1))};
    if (parallelism.data_parallel && parallelism.jobs > 1) {
        throw InputError(
            "--jobs: ranks that train one model together cannot also run several; add --mpi runs");
    }
    if (arguments.has("part")) read_part(arguments.text("part"), parallelism);
    return parallelism;
}

int run(const Arguments& arguments) {
    outlive_readers();
    // It comes before MPI, since a Python part starts the command again.
    host::Manifest manifest;
    auto resolved = std::async(std::launch::deferred,
                               [&] { return host::resolve(manifest = manifest_of(arguments)); });
    resolved.wait();
    host::python_process().words_to_repeat.clear();
    const auto group = host::join_process_group();
    Experiment experiment;
    const auto prepare = [&] {
        host::Sweep sweep = resolved.get();
        const host::Parallelism parallelism =
            parallelism_of(arguments, sweep.runs.size(), group->size());
        const fs::path out = output_path(arguments, sweep.runs[0]);
        // All runs of a folder have the same data, so that they can be compared.
        experiment = {manifest, std::move(sweep), parallelism, out, host::data_version_in(out)};
    };
    if (const int code = agreed(*group, prepare)) return code;
    return carry_out(experiment, *group,
                     [&] { report_on(experiment.out, {}, arguments.has("pdf")); });
}

}  // namespace

Command run_command() {
    return {
        "run",
        "Train and evaluate every run of a manifest; run it again to resume",
        {manifest_operand,
         set_flag,
         {"out", "DIR", "the output folder (default: results/<name>, with any --set in its name)"},
         jobs_flag,
         {"threads", "N", "threads of each run (default: the cores divided by the jobs)"},
         {"part", "I/N",
          "do every Nth run, from the Ith, counting from 0; all parts share the folder"},
         {"mpi", "MODE",
          "under mpirun: 'data' trains each run on all ranks, 'runs' divides the runs among the "
          "ranks, and 'auto' takes 'data' if there is one run"},
         pdf_flag},
        run};
}

}  // namespace tomnn::cli
