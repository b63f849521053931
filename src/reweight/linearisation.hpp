#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/comparison.hpp"

namespace unsmear {

/// Where a fit stands.
struct FitPoint {
  Bases bases;
  const Comparison& comparison;
  const Signal& signal;
  std::span<const double> coefficients;
  /// J S Jᵀ of the step before, with the prior's variances S: how freely the fit moves the sums.
  const DenseMatrix& freedom;
};

/// How r fluctuates and how it depends on the coefficients, at one point.
///
/// An event enters r, its covariance C and the derivatives J alike. With many sums that favours
/// even weights, and the noise in J passes for knowledge. The terms that take each event's part out
/// again rest on its leverage h = sᵀ P s, where s is its part in r.
struct Linearisation {
  explicit Linearisation(const FitPoint& point);

  std::vector<double> predicted;  ///< The reweighted simulation's sums.
  std::vector<double> shift;      ///< Σ s h / (1 − h), to be added to r.
  DenseMatrix covariance;         ///< C = Σ s sᵀ.
  std::vector<double> floors;     ///< As in `Signal`.
  DenseMatrix projector;          ///< P = (C + J S Jᵀ)⁻¹ weighs what the fit leaves of r.
  DenseMatrix derivatives;        ///< J = −∂r / ∂coefficient.
  /// Σ φ h / (1 − h) of the truth terms φ, to be added to the gradient Jᵀ C⁻¹ (r + shift).
  std::vector<double> own_gradient;
  DenseMatrix noise;  ///< Σ h φ φᵀ, the part of Jᵀ C⁻¹ J that is noise.
};

/// Σ sᵀ P s′ / (1 − h) over the events of all samples, where s′ is an event's part in r in a
/// `varied` comparison. Both have the weights of this point.
double shared_leverage(const FitPoint& point, const Linearisation& here, const Comparison& varied);

}  // namespace unsmear
