#pragma once

#include "unsmear/report/page.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {

/// Adds the checks, and a table of each statistic with every observable in every region.
void add_all_checks(ReportPage& page, const Validation& validation);

/// Returns a column for each model, with its worst checks and each featured observable's scores.
std::vector<TableRow> comparison_table(std::span<const Validation> models);

}  // namespace unsmear
