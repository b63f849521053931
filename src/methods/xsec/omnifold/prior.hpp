#pragma once

#include <vector>

#include "unsmear/xsec/omnifold/omnifold.hpp"

namespace unsmear {

/// OmniFold's `prior` uncertainty: what its iterations leave undone. It has two parts.
///
///  - What the data show but the iterations have not reached: the change that five times as many
///    iterations would make, times a standard normal number.
///  - What the data hardly show: a random change of the truth in all its variables, less what
///    OmniFold recovers of it from the expected data. Near a narrow structure in the result, whose
///    true shape the resolution hides, that change is as large as a sharp peak would be.
class OmnifoldPrior {
 public:
  /// `omnifold` must outlive this. It costs about as much as six fits.
  OmnifoldPrior(const Omnifold& omnifold, const OmnifoldWeights& weights);

  /// Returns factors for the rows of the truth, whose mean over replicas is the nominal result.
  /// Each costs one fit. It may be called from many threads.
  [[nodiscard]] std::vector<double> replica(Random random) const;

 private:
  const Omnifold* omnifold_;
  std::vector<double> nominal_, converged_;
  OmnifoldWeights reweighted_;  ///< The weights that take the nominal result as the simulation.
  DenseMatrix roughness_;       ///< The roughness of log f, in narrow bins of each variable.
};

}  // namespace unsmear
