#include "report/overlap.hpp"

#include <algorithm>
#include <fstream>
#include <set>

namespace tomnn::report {
namespace {

std::set<std::string> question_ids(const host::RunFolder& run, const std::string& split) {
    constexpr std::size_t most = 8192, id_length = 17;
    constexpr std::string_view key = R"("id":")";
    std::set<std::string> ids;
    std::ifstream file(run.predictions(split));
    for (std::string line; ids.size() < most && std::getline(file, line);) {
        if (const std::size_t at = line.find(key); at != std::string::npos)
            ids.insert(line.substr(at + key.size(), id_length));
    }
    return ids;
}

}  // namespace

double shared_questions(const host::RunFolder& one, const host::RunFolder& other,
                        const std::string& split) {
    const auto ours = question_ids(one, split), theirs = question_ids(other, split);
    if (ours.empty() || theirs.empty()) return 1;
    const auto both =
        std::ranges::count_if(ours, [&](const std::string& id) { return theirs.contains(id); });
    return static_cast<double>(both) / static_cast<double>(std::min(ours.size(), theirs.size()));
}

}  // namespace tomnn::report
