#pragma once

#include <cstddef>

#include "unsmear/stats/check.hpp"

namespace unsmear {

struct Validation;

/// The tolerances of a flow's checks. `verdict.cpp` gives each its reason.
struct VerdictRules {
  double closure_tolerance = 0.05;  ///< Relative deviation in a bin.
  /// A share of the events: the calibration curve's distance from the diagonal, and the central
  /// interval's coverage less 68%.
  double calibration_tolerance = 0.03;
  /// The calibration tolerance in a slice of an input, or in the worst region.
  double region_tolerance = 0.1;
  double auc_tolerance = 0.57;
  double outlier_tolerance = 0.03;  ///< A share of the events, as in `score_tails`.
  double stray_tolerance = 0.01;    ///< A share of the events, as in `Strays`.
  std::size_t closure_bins = 20;    ///< They are equally filled, and fewer if events are scarce.
  double events_per_bin = 50;       ///< Effective events that a closure bin needs.
  double minimum_events = 100;      ///< Effective events below which nothing is measured.
};

/// Sets the checks, their outcomes and the verdict, from the statistics and the rules.
void judge(Validation& validation);

}  // namespace unsmear
