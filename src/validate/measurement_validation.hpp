#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/validate/validation.hpp"

namespace unsmear {

/// What pseudo-experiments at one true point find for one parameter, from the signal's shape alone.
struct Ensemble {
  std::string parameter;
  bool degrees = false;
  double truth = 0;
  std::size_t events = 0;  ///< In each.
  double pool_events = 0;  ///< The effective number that they are drawn from.

  /// The expected −log L at these values: at reco level, at hard level, and by sampled networks.
  std::vector<double> values, reco, hard;
  std::vector<std::vector<double>> sampled;
  double reco_width = 0, hard_width = 0;  ///< Of the expected 68% interval near the truth.
  /// The expected reco-level minimum less the truth, and less the hard-level one. The errors are
  /// those of the finite pool, most of which cancels in the second.
  Estimate bias, shift;
  std::optional<double> training_error;

  std::vector<double> reco_best, hard_best;  ///< Of each pseudo-experiment.
  double coverage_68 = 0, coverage_95 = 0, hard_coverage_68 = 0;
  /// The levels of −log L that would hold the truth, plus its bias, in 68.3% and 95% of them.
  double level_68 = 0, level_95 = 0;
  /// The share whose best value has the other sign. None where the sign means nothing.
  std::optional<double> wrong_sign, hard_wrong_sign;

  CheckOutcome outcome = CheckOutcome::not_enough_events;
};

struct IntegrationDiagnostics {
  double precision = 0;  ///< That was aimed at.
  std::size_t flagged = 0;
  // For each of the other events.
  std::vector<double> errors, points, effective_points;
};

/// Every number by which a measurement is judged.
struct MeasurementValidation {
  Verdict verdict;
  std::vector<Ensemble> ensembles;
  IntegrationDiagnostics integration;
  /// Reco events drawn by the transfer, and hard events drawn by the unfolding flow, against the
  /// simulation's.
  Validation transfer, unfolding;
};

/// The pseudo-experiments test the fit itself, which depends on the transfer only through averages
/// over many events. So the transfer fails only where a twentieth of all events are misplaced.
inline constexpr VerdictRules flow_rules{.closure_tolerance = 1, .calibration_tolerance = 0.05};

/// A bias counts beyond this share of a pseudo-experiment's standard deviation.
inline constexpr double bias_tolerance = 0.3;
/// Where the hard-level fit covers too seldom as well, as much less; `measure` makes up for that.
inline constexpr double least_coverage = 0.6;
inline constexpr double most_flagged = 0.02;

/// Sets the ensembles' outcomes and the verdict. The unfolding flow does not enter it, as it bears
/// only on the integrals' efficiency.
void judge(MeasurementValidation& validation);

Json validation_json(const MeasurementValidation& validation);

}  // namespace unsmear
