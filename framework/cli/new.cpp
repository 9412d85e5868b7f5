#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "loader/scaffold.hpp"

namespace tomnn::cli {

Command new_command() {
    return {"new",
            "Start a plugin or a manifest: KIND is task, model, evaluator or experiment",
            {{"KIND", "", "", Count::required}, {"NAME", "", "", Count::required}},
            [](const Arguments& arguments) {
                const std::filesystem::path made =
                    host::scaffold(arguments.text("KIND"), arguments.text("NAME"));
                fmt::print("{}\n", made.string());
                std::fflush(stdout);
                say(is_directory(made) ? "Its README.md says how to build, check and run it."
                                       : "Edit it, then give it to 'tomnn run'.");
                return 0;
            }};
}

}  // namespace tomnn::cli
