#pragma once

#include <string>
#include <vector>

#include "store/folder.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

struct Reply {
    std::vector<std::pair<std::string, double>> ranking;  ///< the likeliest first
    bool decided;                                         ///< no tie and no NaN
    std::vector<std::int64_t> tokens = {};                ///< as the model read them
    std::string unseen = {};                              ///< see UnseenWords::summary
};
/// Ranks `choices`, or the whole vocabulary if there are none.
Reply ask(const RunFolder& run, const RunSpec& spec, const std::string& context,
          const std::string& prompt, std::vector<std::string> choices, const Listener& listener);

}  // namespace tomnn::host
