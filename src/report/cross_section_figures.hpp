#pragma once

#include <span>

#include "unsmear/report/figure.hpp"
#include "unsmear/validate/cross_sections.hpp"

namespace unsmear {

// An observable here is one of a spectrum's `panels`.

/// The measurement with its total uncertainty, beside the predictions and any truth.
Figure spectrum_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// The total and the largest sources, relative to the reweighted simulation's truth.
Figure uncertainty_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// The other unfoldings over the measurement.
Figure cross_check_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// The stress tests' biases, with the largest one named.
Figure stress_figure(const CrossSections& result, const CrossSections::Observable& observable);

Figure closure_figure(const CrossSections::Closure& closure,
                      const CrossSections::Observable& observable);

// These show the bins of all observables.

Figure correlation_figure(const std::string& source, const DenseMatrix& covariance);
Figure coverage_figure(const CrossSections& result);

}  // namespace unsmear
