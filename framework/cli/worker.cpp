#include <charconv>

#include "check/contract.hpp"
#include "cli/command.hpp"
#include "run/preflight.hpp"
#include "run/sweep.hpp"

namespace tomnn::cli {

int work(const std::vector<std::string>& words) {
    const std::map<std::string, host::Service> services{{"check", host::serve_check},
                                                        {"load", host::serve_loading},
                                                        {"run", host::serve_run},
                                                        {"preflight", host::serve_preflight}};
    int descriptor = -1;
    if (words.size() == 1)
        std::from_chars(words[0].data(), words[0].data() + words[0].size(), descriptor);
    if (descriptor < 0) {
        throw InputError("'worker' is for tomnn's own use; see 'tomnn --help'");
    }
    return host::serve(services, descriptor);
}

}  // namespace tomnn::cli
