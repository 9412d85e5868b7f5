#pragma once

#include <string>

#include "store/folder.hpp"

namespace tomnn::report {

/// The fraction of a split's questions that two runs have in common, from the first few thousand of
/// their predictions. 1 where those are gone, which gives the widest intervals.
double shared_questions(const host::RunFolder& one, const host::RunFolder& other,
                        const std::string& split);

}  // namespace tomnn::report
