#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/reweight/denoise.hpp"

namespace unsmear {

/// A parameter θ of the detector, with a standard normal prior. The samples at θ = 1 and, where
/// they are known, at −1 have the nominal truth.
struct Nuisance {
  Comparison up;
  std::optional<Comparison> down;
  double scale = 1;  ///< A factor on their differences, where they stand for another θ.
};

/// What the nuisances add to the predicted sums.
///
/// Part of that is just what another truth would add. The prior on the truth must not measure θ
/// through it, so only the rest tells θ, and the fit steps in the apparent coefficients
/// c + θ × `mimics`. Each vector of coefficients here ends in the θ.
struct NuisanceResponse {
  NuisanceResponse(std::size_t sums, std::size_t terms, std::size_t nuisances)
      : slopes(sums, nuisances), curvatures(sums, nuisances), mimics(terms, nuisances) {}

  /// Returns the added sums to first order in θ.
  [[nodiscard]] std::vector<double> linear(std::span<const double> coefficients) const;
  /// Returns the added sums to second order in θ.
  [[nodiscard]] std::vector<double> whole(std::span<const double> coefficients) const;

  /// Returns the change of c that a change of the apparent coefficients stands for.
  [[nodiscard]] std::vector<double> actual(std::vector<double> coefficients) const;
  /// Converts each column in the same way.
  [[nodiscard]] DenseMatrix actual(DenseMatrix columns) const;

  // Each has a column for each nuisance.
  DenseMatrix slopes;
  DenseMatrix curvatures;  ///< 0 for a nuisance with one side.
  DenseMatrix mimics;
  /// Whether the rest is large enough to tell each θ. The first step settles that.
  std::vector<bool> is_told;
};

/// Appends each nuisance to the `derivatives`, at fixed apparent coefficients, and renews the
/// `response`. `noise` is the regular covariance of `here`, and `variances` are the prior's.
void add_nuisances(std::span<const Nuisance> nuisances, const FitPoint& point,
                   const Linearisation& here, const Cholesky& noise,
                   std::span<const double> variances, FilteredDerivatives& derivatives,
                   NuisanceResponse& response);

}  // namespace unsmear
