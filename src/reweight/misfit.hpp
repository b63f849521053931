#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/comparison.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// How far the data lie from the prediction, in all sums at once.
struct Misfit {
  double chi2 = 0;
  double degrees = 0;  ///< What χ² is on average where the prediction is right.
  /// Where the prediction is off by the share x(reco), χ² is higher by this times the mean of x².
  double events = 0;
  std::vector<Estimate> bins;  ///< Data over prediction, less 1. The error is 0 for an empty bin.
};

/// Returns the misfit of the simulation with the weights that it has. A fit has set so many
/// `fitted` numbers, and its nuisances have `added` to the predicted sums.
///
/// C comes from the same events as r, so with uneven weights rᵀ C⁻¹ r is far from a χ². In its
/// place stands T = Σ sᵢᵀ C⁻¹ sⱼ / ((1 − hᵢ)(1 − hⱼ)) over pairs of different events, where the
/// leverages h take those two out of C. Its mean is 0 for any weights. It is scaled to the mean and
/// the variance of a χ², which it equals where all leverages are small.
Misfit misfit_of(const Basis& reco, const Comparison& comparison, double fitted = 0,
                 std::span<const double> added = {});

}  // namespace unsmear
