#pragma once

// One scene: what happens in it, who believes what, and how it is told.

#include <array>
#include <string>
#include <string_view>

#include "graphs.hpp"
#include "tomnn/task.hpp"

namespace sally_anne {

inline constexpr int max_containers = 32;
inline constexpr int nobody = -1;

/// What happens at one step of a structure. The paper's scenes have only `container`.
struct Turn {
    int container = nobody;  ///< where the leaver moves the object, if anywhere
    int visitor = nobody;    ///< has left before; comes back for this step and leaves after it
    int admirer = nobody;    ///< is then said to like `admired`, which changes nothing
    std::string_view admired = {};
};

struct Scene {
    const Structure* structure = nullptr;
    PerCharacter<std::string_view> names;
    boost::container::static_vector<std::string_view, max_containers> containers;
    std::string_view object;
    int initial = 0;
    PerCharacter<Turn> turns;
};

/// Those of `named` who join the belief chain.
Characters chain_of(const Scene& scene, const Characters& named);
/// The container that "named[0] thinks named[1] thinks ..." the object is in: that of the last
/// move which the whole belief chain saw. In the paper's scenes that is its last member's move.
int answer_to(const Scene& scene, const Characters& named);

/// Simple rules that ignore who saw whom. A character stands for the last move up to their exit.
inline constexpr std::array<std::string_view, 9> rule_names{
    "first_named",  "second_named",     "last_named",     "earliest_leaver", "latest_leaver",
    "random_named", "initial_location", "final_location", "most_frequent"};
/// `lot` is any number; it picks the character of random_named.
std::array<int, rule_names.size()> rule_answers(const Scene& scene, const Characters& named,
                                                std::uint64_t lot);

/// The answers of every rule of the form "the i-th named" and "the i-th of them to leave".
boost::container::static_vector<int, 2 * max_characters> answers_by_place(const Scene& scene,
                                                                          const Characters& named);

/// Rules that use presence, and so are no shortcuts, but are wrong from some order on.
struct Rival {
    std::string_view name;
    int exact_up_to;  ///< the highest order at which it is always right
};
inline constexpr std::array<Rival, 6> rival_rules{{{"stop_at_failure", 2},
                                                   {"last_member_only", 2},
                                                   {"first_member_only", 2},
                                                   {"earliest_seen_by_first", 2},
                                                   {"first_and_last_member", 3},
                                                   {"last_two_members", 3}}};
/// Scenes are short and their questions many, so this works out who saw what only once.
class Witnesses {
  public:
    explicit Witnesses(const Scene& scene);
    /// The last move that was seen by the last to join under that rule, and by those whom the
    /// rule asked about them. In the paper's scenes that is the last member's own move.
    int rival_answer(std::size_t rival, const Characters& named) const;
    /// Where in `named` the last member of the true chain stands, from 0.
    int place_of_last_member(const Characters& named) const;

  private:
    using People = unsigned;  // a bit for each character
    People earliest_seen_by_first(const Characters& named) const;
    People chain_witnesses(std::size_t rival, const Characters& named) const;

    const Scene* scene_;
    std::array<People, max_characters> present_{};    // at each step
    std::array<People, max_characters> saw_leave_{};  // each character, for the last time
    std::array<int, max_characters> exits_{};         // the place of that among all exits
};

struct Wording {
    bool statement = false;  ///< "A thinks B thinks the ...", where higher orders add no new word
    int pad_to_order = 0;    ///< lower orders get filler words up to this order's length
    bool scratchpad = false;
};

/// Algorithm 3.
std::string story_of(const Scene& scene);
std::string prompt_of(const Scene& scene, const Characters& named, const Wording& wording);
/// "A yes B no C yes so C": whether each name joins the chain, and its last member.
std::string scratchpad_of(const Scene& scene, const Characters& named);
/// The fixed phrases of all those.
std::vector<std::string> phrases_of(const Wording& wording, bool distractors);

}  // namespace sally_anne
