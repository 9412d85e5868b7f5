#pragma once

// Optional interfaces by which a task tells the host how its data may be sampled and scored. Each
// `index` is that of an example of `split`. Since API 1.1.

#include <cstdint>
#include <string>
#include <vector>

#include "tomnn/rules.hpp"

namespace tomnn {

/// Promises that evenly spaced indices are a fair sample of every split, as they are where each
/// example is drawn at random. Other tasks are sampled at random: see sample_of().
class FairWhenSpread {
  public:
    virtual ~FairWhenSpread() = default;
};

/// For a task in which examples with different contexts can be about one story.
class Stories {
  public:
    virtual ~Stories() = default;
    /// A text that all examples about this one's story share.
    virtual std::string story(const Split& split, std::int64_t index) const = 0;
};

/// For a task that keeps more from training than the very text of its tests, such as structures.
class HoldsOut {
  public:
    virtual ~HoldsOut() = default;
    /// What test split `split` claims to hold out and `trained` has in its training split, as in
    /// "52 of its 60 structures"; empty if nothing. `trained` is of the same plugin.
    virtual std::string trained_part(const Split& split, const Task& trained) const = 0;
};

/// For a task that reads its questions from outside. So that labels of other splits cannot shape
/// training, its lexicon needs only those of the training split.
class OutsideData {
  public:
    virtual ~OutsideData() = default;
    /// Whether the example came without choices, and was given every known answer. The host then
    /// takes away those that the model cannot name, and chance follows.
    virtual bool open_ended(const Split& split, std::int64_t index) const = 0;
    /// What its rules answer once only `choices` are left. These replace the rules of their names.
    virtual Guesses rules_among(const Split& /*split*/, std::int64_t /*index*/,
                                const std::vector<std::string>& /*choices*/) const {
        return {};
    }
    /// Files that it read for tags, which no option names. If one changes, runs are scored again.
    virtual std::vector<std::string> side_files() const = 0;
};

}  // namespace tomnn
