#pragma once

#include "unsmear/report/report.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {

/// Makes the page, its JSON and its PDFs, under the conditions of `ReportPage::finish`.
RenderedReport render_report(const Validation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

inline constexpr std::size_t max_compared_models = 6;

/// Overlays models that were validated on the same events with the same bins. `names.samples` is
/// each one's name.
RenderedReport render_comparison(std::span<const Validation> models, const ReportContext& context,
                                 bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
