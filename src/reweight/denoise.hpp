#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/linearisation.hpp"

// A simulation's finite size puts noise into the derivatives of the sums. It would seem to
// constrain what the detector cannot see, and it drowns a weak signal that lies in few of many
// sums.

namespace unsmear {

/// The whitened derivatives L⁻¹ J, with C = L Lᵀ, after a Wiener filter. That keeps the share which
/// is not noise, for each of their singular directions in the prior's units and each group of sums.
/// A term whose derivatives cannot be told from noise is left with its effect on the rate. The
/// matrices have a row for each term.
struct FilteredDerivatives {
  /// `whitening` is L⁻¹. `filled` says for each whitened sum how far it is a new one, from 0 to 1.
  /// The leverages of `here` add up to `degrees` of those.
  FilteredDerivatives(const Linearisation& here, const DenseMatrix& whitening,
                      std::span<const double> filled, double degrees,
                      std::span<const double> variances);

  /// Adds a term whose noise has been dealt with.
  void append(std::span<const double> row, double own_correction);

  DenseMatrix filtered;
  DenseMatrix halfway;  ///< The derivatives, filtered by the square roots of the shares.
  /// Takes the events' own parts out of the gradient. Whitening goes from sum to sum, so a group's
  /// part is what it adds to the groups before it, and is kept to the same share as the group.
  std::vector<double> correction;
};

}  // namespace unsmear
