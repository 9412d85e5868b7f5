#pragma once

#include "config.hpp"
#include "tomnn/random.hpp"

namespace sally_anne {

/// Changes the scene in the respect `kind`, with regard to a question about `named`. `structure`
/// is the scene's own copy. False if the scene allows no such change.
bool vary(Scene& scene, Structure& structure, const std::string& kind, const Characters& named,
          const Config& config, const Group& group, tomnn::Random& random);

}  // namespace sally_anne
