#pragma once

#include "unsmear/report/page.hpp"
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

/// Adds the checks, and a table of each statistic with every observable in every region.
void add_all_checks(ReportPage& page, const Validation& validation);

/// Returns a column for each model, with its worst checks and each featured observable's scores.
std::vector<TableRow> comparison_table(std::span<const Validation> models);

}  // namespace unsmear
