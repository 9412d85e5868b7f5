#include "manifest/schema.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace tomnn::cli {

Command schema_command() {
    return {"schema",
            "Print a JSON Schema of manifests, for completion in editors",
            {},
            [](const Arguments& /*arguments*/) {
                std::vector<std::string> problems;
                fmt::print("{}\n", host::dump(host::manifest_schema(host::working_plugins(
                                                  host::plugin_folders(), problems)),
                                              2));
                for (const std::string& problem : problems) warn(problem);
                return 0;
            }};
}

}  // namespace tomnn::cli
