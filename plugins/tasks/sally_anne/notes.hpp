#pragma once

// What the report says and shows of this task.

#include "population.hpp"
#include "tomnn/task.hpp"

namespace sally_anne {

tomnn::SplitNote note_on(const std::string& split, int order, const Config& config);
std::map<std::string, std::string> figure_captions();

/// The gallery of graphs (Figures 6 to 11), and one graph followed to a scene (12 to 14).
std::vector<tomnn::Exhibit> make_exhibits(const Populations& populations, const Wording& wording);

}  // namespace sally_anne
