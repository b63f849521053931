#pragma once

#include <span>

#include "unsmear/report/page.hpp"
#include "unsmear/xsec/checks/adapted_model.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// Each makes a page, its JSON and its PDFs, under the conditions of `ReportPage::finish`.
RenderedReport render_report(const CrossSections& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);
RenderedReport render_report(const AdaptedModel& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

// Both pages have these two sections.

void add_convergence(ReportPage& page, const Adaptation& adaptation);
void add_reco_agreement(ReportPage& page, std::span<const RecoAgreement> variables,
                        std::span<const Check> checks);

}  // namespace unsmear
