#pragma once

#include "unsmear/report/page.hpp"
#include "unsmear/unfold/checks/validation.hpp"

// The report's part on the jet assignment.

namespace unsmear {

/// Needs the validation's `assignment`.
void add_assignment_section(ReportPage& page, const Validation& validation);

/// Returns the share of the complete events that is assigned rightly, or an empty cell.
TableCell accuracy_cell(const AssignmentAccuracy& accuracy);

Json assignment_json(const AssignmentResult& result);

}  // namespace unsmear
