#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// Tests whether the unfolded distribution equals the true one of the same events.
struct Closure {
  /// The bins' inner edges. The outer bins are open, and one more bin holds undefined values.
  std::vector<double> cuts;
  std::vector<double> truth;
  std::vector<double> unfolded;
  /// (unfolded − truth) / truth. The denominator is at least half a mean bin's content, so that a
  /// nearly empty bin does not turn a few events into a large deviation.
  std::vector<Estimate> deviations;
  std::size_t worst_bin = 0;  ///< The bin of the largest |deviation|.
  double chi2 = 0;
  int degrees_of_freedom = 0;
  double p_value = 1;

  /// Returns χ² per independent bin, which is about 1 for an exact posterior.
  [[nodiscard]] double chi2_per_bin() const {
    return degrees_of_freedom > 0 ? chi2 / degrees_of_freedom : 0;
  }
};

/// With dᵢ the shares of event i's samples in the bins, less 1 in the bin of its truth,
/// χ² = Dᵀ C⁺ D for D = Σwᵢdᵢ and C = Σwᵢ²dᵢdᵢᵀ, with rank(C) degrees of freedom. Needs Σw > 0.
Closure closure(const RankedSamples& posterior, WeightedRows rows, std::span<const double> cuts);

}  // namespace unsmear
