#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/stats/weighted.hpp"

// The checks of all tasks, and the one rule that turns them into a verdict.

namespace unsmear {

/// The chance that a result without any deviation fails, however many checks it has.
inline constexpr double false_alarm_rate = 0.01;
/// Bounds on a deviation are one-sided, at 95% confidence: this many standard errors from it.
inline constexpr double confidence_errors = 1.645;

enum class CheckOutcome {
  not_enough_events,  ///< No verdict: it does not fail, but neither does it exclude what it must.
  passed,
  tolerated,  ///< Passed, with a deviation that is significant but not beyond the tolerance.
  failed,
};

/// Returns a name such as "not enough events".
std::string_view outcome_name(CheckOutcome outcome);

/// One measured deviation from what a right result would give, and what may be said of it.
///
/// It fails where the deviation is significant, given the number of checks, and lies beyond the
/// tolerance at 95% confidence. Otherwise it passes if it excludes `must_exclude` at 95%
/// confidence, and has no verdict if it does not. NaN fails.
///
///     Check check{.kind = "bias", .deviation = {0.012, 0.004}, .unit = "%", .tolerance = 0.02,
///                 .reason = "less than the luminosity's uncertainty", .events = 5000};
struct Check {
  std::string kind;     ///< Such as "closure".
  std::string subject;  ///< Such as an observable. May be empty.
  std::string slice;    ///< The name of a region. Empty for the full phase space.
  std::string finding;  ///< What was measured, in words. By default it is the deviation.
  std::string advice;   ///< What a failure means. May be empty.

  /// The deviation has either sign, and its size is judged. Without an error and a p-value, no
  /// chance is involved.
  Estimate deviation;
  std::string unit;  ///< The unit of the deviation and its limits. With "%", 0.05 is shown as 5%.
  /// The p-value of the hypothesis that there is no deviation. By default it follows from the
  /// error.
  std::optional<double> p_value;
  /// The deviation is the largest of this many, such as bins, which noise alone makes larger.
  std::size_t trials = 1;

  double tolerance = 0;  ///< With 0, any significant deviation fails.
  std::string reason;    ///< Why that is the tolerance, in a user's words.
  /// The deviation that a pass must exclude: by default twice the tolerance, or nothing if that is
  /// 0. The gap between the two lets a finite sample decide on a deviation that lies just at the
  /// tolerance.
  std::optional<double> must_exclude;

  double events = 0;        ///< The effective number that the error comes from; 0 if unknown.
  bool is_possible = true;  ///< False where nothing could be measured. `finding` then says why.
  /// Whether the verdict needs this check to pass. Any check can fail it.
  bool is_required = true;

  // `judge` sets the rest. It keeps an `excluded` that is given, and the `events_needed` of a check
  // that is not possible.

  /// The upper bound on the deviation's size. None for a p-value without an error.
  std::optional<double> excluded;
  double events_needed = 0;  ///< The events that a missing verdict needs; 0 if unknown.
  CheckOutcome outcome = CheckOutcome::not_enough_events;

  /// Sets the deviation, `trials` and `excluded` from several bins that share the tolerance.
  /// Returns the bin that is most surely off, or if none is, the one that excludes least. Needs a
  /// bin.
  std::size_t set_bins(std::span<const Estimate> bins);
  /// Sets the p-value, the finding if it is empty, and as the deviation the root mean square of the
  /// bins' true offsets, √(χ²/n − 1) × `bin_error`. That is a typical bin's uncertainty in the
  /// check's unit; without a unit, the deviation is in standard deviations.
  void set_chi2(double chi2, int degrees_of_freedom, double bin_error = 1);

  /// Returns a title such as "closure, m_W" or "closure of m_W in slice forward".
  [[nodiscard]] std::string title() const;
  /// Returns a deviation or a limit with its unit, such as "4.2%".
  [[nodiscard]] std::string amount(double value) const;
  /// Returns the finding, with the tolerance and the advice of a failure or what a verdict would
  /// take.
  [[nodiscard]] std::string statement() const;
  /// Returns the deviation in units of its tolerance, or of its error where that is 0.
  [[nodiscard]] double severity() const;
};

/// Returns a check of something that either holds or does not, such as convergence.
Check condition_check(std::string kind, bool holds, std::string finding, std::string advice = {});

struct FailedCheck {
  std::string check;       ///< The check's kind.
  std::string observable;  ///< The check's subject.
  std::string slice;
  std::string message;  ///< One line that says what failed, where and by how much.
  double severity = 0;
};

struct Verdict {
  bool passed = false;                ///< No check failed, and all that are required passed.
  std::string summary;                ///< One line.
  std::vector<FailedCheck> failures;  ///< The worst first. None if events were merely too few.
  std::size_t checks = 0;             ///< The number of checks that passed or failed.
  std::size_t tolerated = 0;
  std::size_t skipped = 0;  ///< The number of checks without a verdict.
  /// A check is significant below this p-value: the false alarm rate over the number of p-values.
  double p_threshold = 0;
};

/// Sets each check's p-value, bound and outcome. Without any check that passes there is no verdict.
Verdict judge(std::span<Check> checks);

/// Returns the keys "verdict" and "checks".
Json checks_json(const Verdict& verdict, std::span<const Check> checks);

/// Returns the worst outcome of some judged checks that belong together, such as those of one cut.
inline CheckOutcome outcome_of(std::span<const Check> checks) {
  for (const auto outcome :
       {CheckOutcome::failed, CheckOutcome::not_enough_events, CheckOutcome::tolerated}) {
    if (std::ranges::count(checks, outcome, &Check::outcome) > 0) return outcome;
  }
  return CheckOutcome::passed;
}

}  // namespace unsmear
