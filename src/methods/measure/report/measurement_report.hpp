#pragma once

#include "unsmear/measure/checks/measurement_validation.hpp"
#include "unsmear/report/report.hpp"

namespace unsmear {

/// Makes the page, its JSON and its PDFs, under the conditions of `ReportPage::finish`.
RenderedReport render_report(const MeasurementValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
