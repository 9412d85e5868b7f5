#include <charconv>

#include "cli/command.hpp"
#include "engine/engine.hpp"

namespace tomnn::cli {

int work(const std::vector<std::string>& words) {
    int descriptor = -1;
    if (words.size() == 1)
        std::from_chars(words[0].data(), words[0].data() + words[0].size(), descriptor);
    if (descriptor < 0) {
        throw InputError("'worker' is for tomnn's own use; see 'tomnn --help'");
    }
    return host::serve(host::engine().services, descriptor);
}

}  // namespace tomnn::cli
