#pragma once

#include "report/records.hpp"
#include "report/table.hpp"

namespace tomnn::report {

struct Agreement {
    Table table;  ///< each setting's accuracy on each split, then and now; its note sums up
    bool holds;   ///< no setting is missing, and no accuracy has left the original's interval
};

/// Runs are matched by their variant, swept values and seed, so a run that [tune] now gives other
/// values is still compared.
Agreement agreement_of(const std::vector<Run>& original, const std::vector<Run>& again);

}  // namespace tomnn::report
