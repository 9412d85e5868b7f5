#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "store/checkpoint_ref.hpp"

namespace tomnn::cli {

/// What the user gave, by flag or operand name.
class Arguments {
  public:
    explicit Arguments(std::map<std::string, std::vector<std::string>> values)
        : values_(std::move(values)) {}

    bool has(const std::string& name) const { return values_.contains(name); }
    std::vector<std::string> list(const std::string& name) const {
        return has(name) ? values_.at(name) : std::vector<std::string>();
    }
    std::string text(const std::string& name, const std::string& otherwise = "") const {
        return has(name) ? values_.at(name).at(0) : otherwise;
    }
    /// Both throw an InputError that says what would work.
    std::int64_t integer(const std::string& name, std::int64_t otherwise, std::int64_t low,
                         std::int64_t high) const;
    /// The first of `allowed` is the default.
    std::string choice(const std::string& name, const std::vector<std::string>& allowed) const;

  private:
    std::map<std::string, std::vector<std::string>> values_;
};

enum class Count : std::uint8_t { optional, required, any, some };

struct Parameter {
    std::string name;   ///< in capitals for an operand, and otherwise a flag's
    std::string value;  ///< how help shows a flag's value; empty for a switch
    std::string help;
    Count count = Count::optional;
};

struct Command {
    std::string name, summary;
    std::vector<Parameter> parameters;
    int (*execute)(const Arguments&);
};

/// Parses the words after the command's name, then executes it or prints its help.
int dispatch(const Command& command, const std::vector<std::string>& words);

inline const Parameter manifest_operand{"MANIFEST", "", "", Count::required};
inline const Parameter run_operand{"RUN", "", "", Count::required};
inline const Parameter set_flag{
    "set", "KEY=VALUE", "override a key; the value is TOML, or a bare word for text", Count::any};

inline const Parameter out_flag{
    "out", "DIR", "the output folder (default: results/<name>, with any --set in its name)"};
inline const Parameter threads_flag{"threads", "N",
                                    "threads of each run (default: the cores divided by the jobs)"};
inline const Parameter jobs_flag{"jobs", "N", "how many runs to train at once (default: 1)"};
int jobs_of(const Arguments& arguments);
int threads_of(const Arguments& arguments, int otherwise = 0);

inline const Parameter pdf_flag{"pdf", "",
                                "also write each figure as a PDF, as wide as a column of a paper"};

/// From MANIFEST and --set. A file that is not there may be one of the built-in experiments.
host::Manifest manifest_of(const Arguments& arguments);
/// --out, or else the default for that run's manifest.
std::filesystem::path output_path(const Arguments& arguments, const host::RunSpec& spec);
/// Its first run, which needs no model. That of a stored run has the data that the run had.
host::RunSpec task_of(const Arguments& arguments);
/// Of any kind, as the command line names it.
const host::Plugin& plugin_named(const std::string& reference);

inline const Parameter step_flag{"step", "N",
                                 "use the checkpoint of that step in place of the final weights"};
/// That of `run`, at step_flag.
host::CheckpointRef checkpoint_ref(const std::filesystem::path& run, const Arguments& arguments);

/// An InputError unless the folder has finished runs, and the manifest of each of its runs.
void require_reproducible(const std::filesystem::path& folder);

/// `tomnn worker DESCRIPTOR`: see system/worker.hpp.
int work(const std::vector<std::string>& words);

Command ask_command();
Command audit_command();
Command check_command();
Command compare_command();
Command evaluate_command();
Command export_command();
Command new_command();
Command pack_command();
Command plan_command();
Command plugins_command();
Command describe_command();
Command report_command();
Command reproduce_command();
Command run_command();
Command sample_command();
Command schema_command();
Command score_command();
Command selftest_command();
Command status_command();
Command submit_command();

}  // namespace tomnn::cli
