#pragma once

#include <string>

#include "unsmear/report/figure.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

// An observable here is one of a spectrum's `panels`.

/// Plots the measurement with its total uncertainty, beside the predictions and any truth.
Figure spectrum_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// Plots the total and the largest sources, relative to the reweighted simulation's truth.
Figure uncertainty_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// Plots the other unfoldings over the measurement.
Figure cross_check_figure(const CrossSections& result, const CrossSections::Observable& observable);

/// Plots the stress tests' biases, with the largest one named.
Figure stress_figure(const CrossSections& result, const CrossSections::Observable& observable);

Figure closure_figure(const CrossSections::Closure& closure,
                      const CrossSections::Observable& observable);

// These show the bins of all observables.

Figure correlation_figure(const std::string& source, const DenseMatrix& covariance);
Figure coverage_figure(const CrossSections& result);

}  // namespace unsmear
