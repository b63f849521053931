#pragma once

#include <vector>

#include "unsmear/report/figure.hpp"
#include "unsmear/validate/measurement_validation.hpp"

namespace unsmear {

/// The expected reco-level and hard-level curves, near the truth or over the whole scan.
Figure likelihood_figure(const Ensemble& ensemble, bool whole);

/// Reco-level against hard-level best values.
Figure best_fit_figure(const Ensemble& ensemble);

/// The events' errors, points and efficiencies.
std::vector<Figure> integration_figures(const IntegrationDiagnostics& integration);

}  // namespace unsmear
