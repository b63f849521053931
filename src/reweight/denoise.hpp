#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "unsmear/reweight/comparison.hpp"

// A simulation's finite size puts noise into the derivatives of the sums. It would seem to
// constrain what the detector cannot see, and it drowns a weak signal that lies in few of many
// sums.

namespace unsmear {

/// The whitened derivatives L⁻¹ J, with C = L Lᵀ, after a Wiener filter. That keeps the share which
/// is not noise, for each of their singular directions in the prior's units and each group of sums.
/// The matrices have a row for each term.
struct FilteredDerivatives {
  /// `filled` says for each whitened sum how far it is a new one, from 0 to 1. The leverages of
  /// `here` add up to `degrees` of those.
  FilteredDerivatives(const Basis& reco, const Linearisation& here, const DenseMatrix& whitened,
                      std::span<const double> filled, double degrees,
                      std::span<const double> variances);

  DenseMatrix filtered;
  DenseMatrix halfway;       ///< With the roots of the shares.
  std::vector<double> pull;  ///< What is left of Σ h φ.
};

/// The whitened change of the prediction for θ = 1. Its part that no truth can mimic is what
/// constrains θ, and the varied samples' noise is of that kind too. So only as much of that part is
/// kept as two halves of the events agree on. `hat` gives what a truth can mimic.
/// Returns that share too.
std::pair<std::vector<double>, double> denoised(
    const std::array<std::vector<double>, 2>& halves,
    const std::function<std::vector<double>(std::vector<double>)>& hat);

}  // namespace unsmear
