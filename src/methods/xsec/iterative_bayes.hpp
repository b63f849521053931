#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"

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

}  // namespace unsmear
