#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace tomnn::host {

/// Finds the one largest score. A tie for it, or any NaN, leaves no winner.
class Argmax {
  public:
    void offer(std::int64_t index, double score) {
        if (score > best_) {
            best_ = score;
            index_ = index;
        } else if (!(score < best_)) {
            index_ = -1;
            if (std::isnan(score)) best_ = score;
        }
    }
    std::int64_t index() const { return index_; }

  private:
    double best_ = -std::numeric_limits<double>::infinity();
    std::int64_t index_ = -1;
};

}  // namespace tomnn::host
