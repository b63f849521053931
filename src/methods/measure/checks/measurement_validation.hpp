#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {

/// What pseudo-experiments at one true point find for one parameter, from the signal's shape alone.
struct Ensemble {
  std::string parameter;
  bool degrees = false;
  double truth = 0;
  std::size_t events = 0;  ///< The size of each pseudo-experiment.
  double pool_events = 0;  ///< The effective number that they are drawn from.
  /// The effective number of all simulated events, integrated or not, if `bias` comes from those.
  double parton_pool_events = 0;

  /// The expected −log L at these values: at reco level, at parton level, and by sampled networks.
  std::vector<double> values, reco, parton;
  std::vector<std::vector<double>> sampled;
  /// The widths of the expected 68% interval near the truth.
  double reco_width = 0, parton_width = 0;
  /// The expected reco-level minimum less the truth, and less the parton-level one. The errors are
  /// those of the finite pool, most of which cancels in the second.
  Estimate bias, shift;
  std::optional<double> training_error;

  std::vector<double> reco_best, parton_best;  ///< Each pseudo-experiment's best value.
  double coverage_68 = 0, coverage_95 = 0, parton_coverage_68 = 0;
  /// How often the 68% interval holds the expected minimum in place of the truth. Neither a bias
  /// nor the pool's own fluctuation lowers that, so it tells of the interval's length alone.
  Estimate centred_coverage;
  double parton_centred_coverage = 0;
  /// The levels of −log L that would hold the truth, plus its bias, in 68.3% and 95% of them.
  double level_68 = 0, level_95 = 0;
  /// The share whose best value has the other sign. None where the sign means nothing.
  std::optional<double> wrong_sign, parton_wrong_sign;

  CheckOutcome outcome = CheckOutcome::not_enough_events;
};

struct IntegrationDiagnostics {
  double precision = 0;  ///< The relative error that the integrals aimed at.
  std::size_t flagged = 0;
  // These have a value for each event without flags.
  std::vector<double> errors, points, effective_points;
};

/// Every number by which a measurement is judged.
struct MeasurementValidation {
  Verdict verdict;
  std::vector<Check> checks;
  std::vector<Ensemble> ensembles;
  IntegrationDiagnostics integration;
  /// Reco events drawn by the transfer, and parton events drawn by the unfolding flow, against the
  /// simulation's.
  Validation transfer, unfolding;
};

/// The tolerated bias, in units of a pseudo-experiment's standard deviation.
inline constexpr double bias_tolerance = 0.3;
/// The coverage may lie this far below 68.3%. With one parameter it may lie as far below the
/// parton-level fit's coverage if that is less, since `measure` widens its intervals to make up for
/// that.
inline constexpr double coverage_tolerance = 0.05;
inline constexpr double max_flagged = 0.02;

/// Returns the share f of the events that the transfer may misplace, for pseudo-experiments of N
/// `events`. If each pulled the fit one way by as much as a typical event does, the bias would be f
/// √N standard deviations. N counts as at least 100.
double misplaced_tolerance(std::size_t events);

/// Sets the checks, the outcomes and the verdict. The unfolding flow does not enter it, as it bears
/// only on the integrals' efficiency.
void judge(MeasurementValidation& validation);

}  // namespace unsmear
