#pragma once

#include <cstdint>
#include <vector>

#include "config.hpp"
#include "tomnn/random.hpp"

namespace sally_anne {

/// Every scene of some structures, each computed from its index.
class Population {
  public:
    /// `config`, `group` and `names` must outlive it. Structures are numbered from `first_number`.
    Population(const Config& config, const Group& group, const Words& names,
               std::vector<Structure> structures, std::int64_t first_number, tomnn::Random random);

    std::int64_t size() const { return per_structure_ * std::ssize(structures_); }
    const Group& group() const { return *group_; }
    const Words& names() const { return *names_; }
    bool any_role() const { return config_->any_role; }
    const std::vector<Structure>& structures() const { return structures_; }
    std::int64_t structure_number(std::int64_t index) const {
        return first_number_ + index / per_structure_;
    }

    Scene scene(std::int64_t index) const;
    /// The same words and structure, with moves that differ from scene(index)'s.
    Scene fresh_scene(std::int64_t index) const;

  private:
    void draw_turns(Scene& scene, tomnn::Random& random) const;

    const Config* config_;
    const Group* group_;
    const Words* names_;
    std::vector<Structure> structures_;
    std::int64_t first_number_;
    std::int64_t per_structure_;
    tomnn::Random random_;
    tomnn::Permutation words_order_;
};

struct Populations {
    Population training;
    Population held_out;
    /// The held-out structures and more of their kind, since few graphs trip the subtler rivals.
    Population deep;
};

/// Samples the structures and divides them as `hold_out` says.
Populations make_populations(const Config& config, const tomnn::TaskSetup& setup);

/// What `trained` shares with `tested` in the respect that `hold_out` names, as in "52 of its 60
/// structures"; empty if nothing.
std::string shared_material(const Population& tested, const Population& trained,
                            const std::string& hold_out);

}  // namespace sally_anne
