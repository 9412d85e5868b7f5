#pragma once

#include <stdexcept>

namespace tomnn::host {

/// Training stopped being finite. Every rank of a job throws it together.
class Diverged : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

}  // namespace tomnn::host
