#include "sweep/slurm.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "system/json.hpp"
#include "system/program.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

// Slurm itself queues a pre-empted job again, but not one that meets its time limit.
constexpr const char* job_script = R"(#!/usr/bin/env bash
# One part of a sweep, written by tomnn submit.
cd {folder} || exit
{command} --part "$SLURM_ARRAY_TASK_ID/{parts}" &
work=$!
trap 'kill -TERM $work' TERM
trap 'kill -TERM $work; out_of_time=1' USR1
# A signal ends a wait early, and tomnn is then still saving.
while kill -0 $work 2>/dev/null; do wait $work; done
wait $work
code=$?
echo $code >{records}/"part-$SLURM_ARRAY_TASK_ID.exit"
# A job that is warned as soon as it starts would never get anywhere.
if [[ ${{out_of_time:-}} && $code == 143 && $SECONDS -ge 20 ]]; then
    scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID"
fi
exit $code
)";

std::string for_shell(const std::string& word) {
    return "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
}

}  // namespace

SlurmArray::SlurmArray(const fs::path& out)
    : folder_(fs::weakly_canonical(fs::absolute(out)) / "slurm"),
      name_(fmt::format("tomnn-{:08x}", hash_of(folder_.string()) >> 32)) {}

fs::path SlurmArray::file_of(std::size_t part, const char* suffix) const {
    return folder_ / fmt::format("part-{}.{}", part, suffix);
}

void SlurmArray::submit(const std::vector<std::string>& command, std::size_t parts,
                        const std::vector<std::string>& sbatch_options) const {
    std::string words;
    for (const std::string& word : command) words += (words.empty() ? "" : " ") + for_shell(word);
    write_file(folder_ / "job.sh",
               fmt::format(job_script, fmt::arg("folder", for_shell(fs::current_path())),
                           fmt::arg("command", words), fmt::arg("parts", parts),
                           fmt::arg("records", for_shell(folder_))));
    write_json(folder_ / "array.json", {{"parts", parts}});
    for (std::size_t part = 0; part < parts; ++part) fs::remove(file_of(part, "exit"));

    // Of two values sbatch takes the later, so the user may change the first few, and no others.
    std::vector<std::string> sbatch{"sbatch", "--requeue", "--signal=B:USR1@60", "--export=ALL",
                                    fmt::format("--array=0-{}", parts - 1)};
    sbatch.insert(sbatch.end(), sbatch_options.begin(), sbatch_options.end());
    sbatch.insert(sbatch.end(), {"--job-name=" + name_, "--chdir=" + folder_.string(),
                                 "--output=part-%a.log", "--open-mode=append", folder_ / "job.sh"});
    run_program(sbatch);
}

std::map<std::string, int> SlurmArray::queued() const {
    const std::string listed =
        run_program({"squeue", "--noheader", "--all", "--array", "--format=%T",
                     fmt::format("--user={}", getuid()), "--name=" + name_});
    std::map<std::string, int> states;
    for (const std::string_view line : split_text(listed, '\n')) {
        if (!line.empty()) ++states[boost::to_lower_copy(std::string(line))];
    }
    return states;
}

std::vector<fs::path> SlurmArray::failures() const {
    std::vector<fs::path> logs;
    const std::size_t parts = read_json(folder_ / "array.json").at("parts");
    for (std::size_t part = 0; part < parts; ++part) {
        const fs::path code = file_of(part, "exit");
        if (!fs::exists(code) || MappedFile(code).bytes() != "0\n")
            logs.push_back(file_of(part, "log"));
    }
    return logs;
}

}  // namespace tomnn::host
