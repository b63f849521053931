#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"
#include "unsmear/xsec/experiment.hpp"

namespace unsmear {

/// Sums of simulated weights in bins.
struct BinnedResponse {
  DenseMatrix pairs;              ///< A row for each reco bin, and a column for each truth bin.
  std::vector<double> generated;  ///< The sum in each truth bin, with the misses.
  std::vector<double> fakes;      ///< The sum in each reco bin.
};

/// Applies D'Agostini's unfolding, from the simulated truth as the prior. With the response Rᵢⱼ =
/// pairsᵢⱼ / generatedⱼ and the efficiency εⱼ = Σᵢ Rᵢⱼ, an iteration is
///
///     tⱼ ← (tⱼ / εⱼ) Σᵢ Rᵢⱼ dᵢ / Σₖ Rᵢₖ tₖ,
///
/// where dᵢ is `measured` times the simulated share of its bin that is not fake. A truth bin that
/// is never reconstructed comes out as 0.
std::vector<double> iterative_bayes(const BinnedResponse& response,
                                    std::span<const double> measured, std::size_t iterations);

/// Unfolds each observable by itself with D'Agostini's method, in numbers of events, from its
/// reconstructed value in the same bins and one more for all that lies outside. It starts from the
/// simulation as it is. The total is the first observable's.
BinValues unfold_binned(const TruthBinning& binning, const Experiment& experiment,
                        std::size_t iterations);

}  // namespace unsmear
