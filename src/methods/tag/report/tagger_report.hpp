#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/tag/checks/tagger_validation.hpp"

namespace unsmear {

/// Outside a scan, the result's verdict has a line for each tagger.
RenderedReport render_report(const TaggerValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
