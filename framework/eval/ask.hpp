#pragma once

#include <string>
#include <vector>

#include "store/checkpoint_ref.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

struct Reply {
    std::vector<std::pair<std::string, double>> ranking;  ///< the likeliest first
    bool decided;                                         ///< no tie and no NaN
    std::vector<std::int64_t> tokens = {};                ///< as the model read them
    std::string unseen = {};                              ///< see UnseenWords::summary
    bool writes = false;  ///< its answers are sequences, and these two are what it wrote
    std::string scratchpad = {}, written = {};
};
/// Ranks `choices`. Without any, a model of single tokens ranks the whole vocabulary.
Reply ask(const CheckpointRef& saved, const RunSpec& spec, std::string context, std::string prompt,
          std::vector<std::string> choices, const Listener& listener);

}  // namespace tomnn::host
