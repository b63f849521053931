#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/validate/measurement_validation.hpp"

namespace unsmear {

/// As for an unfolding.
RenderedReport render_report(const MeasurementValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
