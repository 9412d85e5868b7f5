#pragma once

// An audit's figures, broken down by tag.

#include <map>
#include <string>
#include <vector>

#include "tomnn/example.hpp"

namespace tomnn::host {

/// The questions with one value of a tag.
struct SliceAudit {
    Scalar value;
    std::int64_t read = 0, conflicts = 0;
    std::int64_t derived = 0, agreed = 0;  ///< have a Question::derived_answer; and it is the label
    double chance = 0;
    std::map<std::string, double> shortcuts = {};
};

struct Breakdown {
    std::string tag;
    Tags within;  ///< what all its questions have
    std::vector<SliceAudit> slices;
};

/// Sums up the questions of one split by their tags.
class SliceAuditor {
  public:
    /// Returns the question's tags, which last as long as this does.
    const Tags* add(const Question& question);
    /// The last question repeats one with the tags `first`, or contradicts it.
    void note_copy(const Tags& first, const Tags& copy, bool contradicts);

    /// By the first of `by`, within each value of the others. If `by` is empty: by each tag that
    /// has from 2 to 64 values; and if a tag tells the copies of each question apart, as a style of
    /// prompt does, within each value of that.
    std::vector<Breakdown> breakdowns(const std::vector<std::string>& by) const;

  private:
    struct Sums {
        std::int64_t read = 0, conflicts = 0, derived = 0, agreed = 0;
        double chance = 0;
        std::vector<double> right;  // by a rule's number
    };
    std::vector<Breakdown> crossed(const std::string& tag,
                                   const std::vector<std::string>& within) const;

    std::map<Tags, Sums> sums_;
    std::map<std::string, std::size_t> rules_;
    std::int64_t read_ = 0, copies_ = 0;
    std::map<std::string, std::int64_t> differing_copies_;  // by tag
};

}  // namespace tomnn::host
