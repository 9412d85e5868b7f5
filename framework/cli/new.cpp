#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "loader/scaffold.hpp"

namespace tomnn::cli {

Command new_command() {
    return {
        "new",
        "Start a task, model, mixer, evaluator or experiment; a NAME.py is in Python",
        {{"KIND", "", "", Count::required}, {"NAME", "", "", Count::required}},
        [](const Arguments& arguments) {
            const std::filesystem::path made =
                host::scaffold(arguments.text("KIND"), arguments.text("NAME"));
            fmt::print("{}\n", made.string());
            std::fflush(stdout);
            const char* file = made.extension() == ".py"
                                   ? "Its first lines say how to check and run it."
                                   : "Edit it, then give it to 'tomnn run'.";
            say(is_directory(made) ? "Its README.md says how to build, check and run it." : file);
            return 0;
        }};
}

}  // namespace tomnn::cli
