#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "store/stored.hpp"

namespace tomnn::cli {

Command export_command() {
    return {"export",
            "Write a trained run as a Hugging Face folder",
            {run_operand, step_flag, {"out", "DIR", "where to write it", Count::required}},
            [](const Arguments& arguments) {
                const host::CheckpointRef saved = checkpoint_ref(arguments.text("RUN"), arguments);
                host::engine().export_run(saved, host::stored_model_spec(saved.run),
                                          arguments.text("out"), {.warn = warn});
                fmt::print("{}\n", arguments.text("out"));
                return 0;
            }};
}

}  // namespace tomnn::cli
