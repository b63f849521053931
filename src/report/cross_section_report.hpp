#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/validate/cross_sections.hpp"

namespace unsmear {

/// As for an unfolding.
RenderedReport render_report(const CrossSections& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
