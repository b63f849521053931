#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// Makes the page, its JSON and its PDFs, under the conditions of `ReportPage::finish`.
RenderedReport render_report(const CrossSections& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
