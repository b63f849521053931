#pragma once

#include <vector>

#include "unsmear/report/page.hpp"

namespace unsmear {

/// One for each of the context's trainings. Losses that are not finite are left out.
std::vector<PagePlot> loss_plots(const ReportContext& context);

}  // namespace unsmear
