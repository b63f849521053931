#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/comparison.hpp"

namespace unsmear {

/// The state of a fit at one set of coefficients.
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
  DenseMatrix covariance;         ///< C = Σ s sᵀ.
  std::vector<double> floors;     ///< The result of `Signal::floors`.
  DenseMatrix projector;          ///< P = (C + J S Jᵀ)⁻¹ weighs what the fit leaves of r.
  DenseMatrix derivatives;        ///< J = −∂r / ∂coefficient.
  DenseMatrix noise;  ///< Σ h φ φᵀ of the truth terms φ, the part of Jᵀ C⁻¹ J that is noise.

  /// Where each group of sums ends. Single bins or pairs make one group.
  std::vector<std::size_t> ends;
  /// Σ s h / (1 − h) and Σ φ h / (1 − h), in a row for each of the `ends`, with the leverages in
  /// the sums up to there. On those sums, the gradient without the events' own parts is Jᵀ C⁻¹ (r +
  /// shift) + own gradient.
  DenseMatrix shifts, own_gradients;
};

/// Returns Σ sᵀ P s′ / (1 − h) over the events of all samples, where s′ is an event's part in r in
/// a `varied` comparison. Both have the weights of this point.
double shared_leverage(const FitPoint& point, const Linearisation& here, const Comparison& varied);

}  // namespace unsmear
