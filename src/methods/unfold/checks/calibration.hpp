#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// How often the truth lies below each quantile of its event's posterior.
struct Calibration {
  std::vector<double> quantiles;    ///< Evenly spaced from 0 to 1.
  std::vector<Estimate> fractions;  ///< Equal to the quantiles for an exact posterior.
  Estimate distance;                ///< The largest |fraction − quantile|.
  double p_value = 1;  ///< Kolmogorov's p-value, which errs on the high side on a grid.
};

/// Where an event's truth lies among its samples. The row must be one of `rankable_rows`.
class TruthRank {
 public:
  TruthRank(const RankedSamples& posterior, std::size_t row);

  /// Returns the share of the truth that lies below this quantile, as `calibration` spreads it.
  [[nodiscard]] double share_below(double quantile) const {
    return std::min(std::max((quantile * ranks_ - below_) * slope_, 0.0), 1.0);
  }

 private:
  double ranks_, below_, slope_;
};

/// Returns the rows with a defined truth and at least `samples` defined samples.
std::vector<WeightedRow> rankable_rows(const RankedSamples& posterior, WeightedRows rows,
                                       std::size_t samples = 1);

/// A truth above b of K samples and equal to t of them is spread evenly over the quantiles from
/// b / (K + 1) to (b + t + 1) / (K + 1). For an exact posterior the expected curve is then the
/// diagonal, for any K and with any ties. Needs rankable rows and Σw > 0.
Calibration calibration(const RankedSamples& posterior, WeightedRows rows);

/// Returns the mean continuous ranked probability score, E|x − truth| − E|x − x′| / 2. The second
/// term runs over distinct pairs of samples, which makes it unbiased for any K ≥ 2. It is empty
/// where the events that have two samples have no positive weight.
std::optional<Estimate> crps(const RankedSamples& posterior, WeightedRows rows);

}  // namespace unsmear
