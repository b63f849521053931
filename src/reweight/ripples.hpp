#pragma once

#include <span>

#include "unsmear/reweight/basis.hpp"

namespace unsmear {

/// Changes of a spectrum that span several of its bins, and that the smooth terms do not expect.
///
/// A group of terms has one width, which the directions that the detector resolves well decide. Yet
/// nature may change just one that it resolves badly: an asymmetry whose sign is often mistaken, or
/// a modulation that is smeared. So each spectrum is split into the modes that the data measure
/// independently, and any one of them may, with small odds, be many times wider than the rest.
///
/// Both members are covariances of all the coefficients.
struct Ripples {
  /// `covariance` and `means` are the posterior under independent priors with these `variances`.
  /// `held` is the weight of the events in each bin.
  static Ripples of(const Basis& truth, std::span<const double> held, const DenseMatrix& covariance,
                    std::span<const double> means, std::span<const double> variances);

  /// The modes that the data show clearly. The prior gains this, so that the fit follows them.
  DenseMatrix shown;
  /// Any broad change, and further modes of the size that the data show in all of them together.
  /// Following those would add noise, so they only count in the uncertainty, as far as the fit
  /// would miss them.
  DenseMatrix possible;
};

}  // namespace unsmear
