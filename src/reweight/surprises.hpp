#pragma once

#include <span>

#include "unsmear/reweight/basis.hpp"

namespace unsmear {

/// Returns the covariance that a prior gains in single directions of each variable's curve.
///
/// A group of terms has one width, which the directions that the detector resolves well decide. Yet
/// nature may change just one that it resolves badly: an asymmetry whose sign is often mistaken, or
/// a ripple that is smeared. So any such direction may, with small odds, be many times wider than
/// the rest. It gains the variance that the data add to those odds, and none where they are silent.
///
/// `covariance` and `means` are the coefficients' posterior under independent normal priors with
/// these `variances`.
DenseMatrix surprise_covariance(const Basis& truth, const DenseMatrix& covariance,
                                std::span<const double> means, std::span<const double> variances);

}  // namespace unsmear
