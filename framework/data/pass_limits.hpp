#pragma once

#include <algorithm>
#include <cstdint>

namespace tomnn::host {

/// How much one forward pass of scoring takes. A question that exceeds these goes alone.
struct PassLimits {
    std::int64_t questions;
    std::int64_t tokens = 32768;

    /// Each read-out has a logit for every word, and a pass keeps 64 MiB of those.
    static std::int64_t readouts(std::int64_t vocabulary) {
        return std::max<std::int64_t>(1, (std::int64_t{1} << 24) / vocabulary);
    }
};

/// The tokens of some rows, as a model gets them.
class RowSizes {
  public:
    explicit RowSizes(bool padded) : padded_(padded) {}

    void add(std::int64_t length) {
        ++rows_;
        sum_ += length;
        longest_ = std::max(longest_, length);
    }
    std::int64_t tokens() const { return padded_ ? rows_ * longest_ : sum_; }

  private:
    bool padded_;
    std::int64_t rows_ = 0, sum_ = 0, longest_ = 0;
};

}  // namespace tomnn::host
