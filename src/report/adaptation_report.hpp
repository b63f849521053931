#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/validate/adapted_model.hpp"

namespace unsmear {

/// As for an unfolding.
RenderedReport render_report(const AdaptedModel& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
