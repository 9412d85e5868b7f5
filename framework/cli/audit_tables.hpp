#pragma once

#include "data/audit.hpp"

namespace tomnn::cli {

/// The splits, their findings and, for those from files or with `all_breakdowns`, each shortcut and
/// each tag.
void print_audit(const std::vector<host::SplitAudit>& audits, bool all_breakdowns);

}  // namespace tomnn::cli
