#pragma once

#include <cstddef>

#include "unsmear/validate/check.hpp"

namespace unsmear {

struct Validation;

/// A check fails where its deviation is both significant and larger than its tolerance.
struct VerdictRules {
  /// Bounds the chance that an exact posterior fails: a check is significant where its p-value is
  /// below this number divided by the number of checks.
  double false_alarm_rate = 0.01;
  double closure_tolerance = 0.05;      ///< Relative deviation in a bin.
  double calibration_tolerance = 0.03;  ///< Distance from the diagonal.
  double auc_tolerance = 0.65;
  /// Noise inflates the largest of many deviations, so a bin or a point of a calibration curve
  /// must exceed its tolerance by this many standard errors.
  double noise_margin = 3;
  std::size_t closure_bins = 20;  ///< Of equal population; fewer where events are scarce.
  double events_per_bin = 50;     ///< Effective events that a closure bin needs.
  double minimum_events = 100;    ///< Effective events that a check needs.
};

/// Sets every check's outcome, and the verdict, from the statistics and the rules.
void judge(Validation& validation);

}  // namespace unsmear
