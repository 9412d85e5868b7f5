#pragma once

#include "population.hpp"
#include "tomnn/task.hpp"

namespace sally_anne {

/// The gallery of graphs (Figures 6 to 11), and one graph followed to a scene (12 to 14).
std::vector<tomnn::Exhibit> make_exhibits(const Populations& populations, const Wording& wording);

}  // namespace sally_anne
