#pragma once

#include <stdexcept>

namespace tomnn {

/// Something that the user gave is wrong. The message says where, what, and what would work.
/// The host prints it and exits with 2; any other exception exits with 1.
class InputError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

}  // namespace tomnn
