#pragma once

#include <span>
#include <vector>

#include "unsmear/tag/smooth_regression.hpp"

// How one number of each event depends on the regression's conditions. The numbers of events with
// the weight 0 are not read, and `thresholds` are those of `SmoothRegression::fit`.

namespace unsmear {

/// The coefficients of the mean, by least squares.
DenseMatrix fit_mean(const SmoothRegression& regression, std::span<const double> y,
                     std::vector<double>& thresholds);

/// The coefficients of log √(⟨y²⟩ + floor²), by a normal likelihood. The root must not be 0.
DenseMatrix fit_log_width(const SmoothRegression& regression, std::span<const double> y,
                          double floor, std::vector<double>& thresholds);

/// At each event's conditions, the probability of the outcome 1 and not 0, by logistic regression.
std::vector<double> fit_probabilities(const SmoothRegression& regression,
                                      std::span<const double> outcomes);

}  // namespace unsmear
