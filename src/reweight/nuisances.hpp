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
  double scale = 1;  ///< Of their differences, where they stand for another θ.
};

/// What the nuisances add to the predicted sums. The matrices have a column for each.
struct NuisanceResponse {
  NuisanceResponse(std::size_t sums, std::size_t nuisances)
      : slopes(sums, nuisances), curvatures(sums, nuisances), dropped(nuisances, sums) {}

  /// To first order in the θ that end these `coefficients`.
  [[nodiscard]] std::vector<double> linear(std::span<const double> coefficients) const;
  /// With θ² too.
  [[nodiscard]] std::vector<double> whole(std::span<const double> coefficients) const;

  DenseMatrix slopes;
  DenseMatrix curvatures;  ///< 0 for a nuisance with one side.
  /// A row for each: the change of shape that `slopes` leave out, as it may be noise.
  DenseMatrix dropped;
};

/// Appends each nuisance to the `derivatives` of the truth terms. `noise` is the regular covariance
/// of `here`, and `variances` are the prior's.
NuisanceResponse add_nuisances(std::span<const Nuisance> nuisances, const FitPoint& point,
                               const Linearisation& here, const Cholesky& noise,
                               std::span<const double> variances, FilteredDerivatives& derivatives);

}  // namespace unsmear
