#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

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

enum class CheckOutcome {
  not_enough_events,
  passed,
  tolerated,  ///< Significant, but not beyond the tolerance.
  failed,
};

/// Such as "not enough events".
std::string_view outcome_name(CheckOutcome outcome);

struct FailedCheck {
  std::string check;       ///< "closure", "calibration" or "classifier".
  std::string observable;  ///< Empty for the classifier.
  std::string slice;       ///< Empty for the full phase space.
  std::string message;     ///< One line that says what failed, where and by how much.
  double severity = 0;     ///< The deviation in units of its tolerance.
};

struct Verdict {
  /// No check failed, and every observable could be checked in the full phase space.
  bool passed = false;
  std::string summary;                ///< One line.
  std::vector<FailedCheck> failures;  ///< The worst first. None if events were merely too few.
  std::size_t checks = 0;             ///< Those that had enough events.
  std::size_t tolerated = 0;
  std::size_t skipped = 0;  ///< Those that had not.
  double p_threshold = 0;   ///< Below which a check is significant.
};

/// Sets every check's outcome, and the verdict, from the statistics and the rules.
void judge(Validation& validation);

}  // namespace unsmear
