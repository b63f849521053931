#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"

namespace unsmear {

struct RocCurve {
  /// At most a few hundred points from (0, 0) to (1, 1).
  std::vector<double> false_positive_rate;
  std::vector<double> true_positive_rate;
  Estimate auc;        ///< Ties count a half.
  double p_value = 1;  ///< The two-sided p-value of AUC = 1/2.
};

/// Returns the curve of events that each have a score in both classes. The error is DeLong's, with
/// the two placements of an event added before squaring, since its scores are correlated. Needs
/// finite scores and Σw > 0.
RocCurve paired_roc(std::span<const double> positive, std::span<const double> negative,
                    WeightedRows rows);

}  // namespace unsmear
