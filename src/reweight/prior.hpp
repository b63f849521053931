#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/comparison.hpp"
#include "unsmear/reweight/ripples.hpp"

namespace unsmear {

/// What the data say of the coefficients c: log likelihood = `linear` · c − cᵀ `precision` c / 2.
struct Evidence {
  DenseMatrix precision;
  std::vector<double> linear;

  /// Returns Σ under a normal prior with these variances.
  [[nodiscard]] DenseMatrix posterior_covariance(std::span<const double> variances) const;
};

/// A normal prior for each coefficient, whose width follows the data smoothly. No term is ever
/// switched on or off, so a small change in the data cannot make the result jump.
class Prior {
 public:
  /// `bin_errors` are the relative statistical errors of the bins at reco level. The `nuisances`
  /// follow the basis's terms, and keep the width 1. The basis must outlive this.
  Prior(const Basis& truth, const Comparison& comparison, std::span<const double> bin_errors,
        std::size_t nuisances);

  /// Returns the coefficients' covariance, and its diagonal.
  [[nodiscard]] DenseMatrix covariance() const;
  [[nodiscard]] std::vector<double> variances() const;
  /// Returns the covariance of further changes, which only the uncertainty allows for.
  [[nodiscard]] const DenseMatrix& possible() const { return ripples_.possible; }

  /// Widens the poles' priors to hold these coefficients.
  void allow_poles(std::span<const double> coefficients);

  /// Moves the widths towards those that the evidence asks for.
  void adapt(const Evidence& evidence);

 private:
  /// A bin may always differ from the smooth terms by its `core`. It may also hold a feature that
  /// is narrower than the bin, with the variance `slab`.
  struct Bin {
    double core, slab;
    std::size_t spectrum;
  };

  void adapt_groups(const Evidence& evidence);
  void adapt_bins(const Evidence& evidence);
  [[nodiscard]] Ripples find_ripples(const Evidence& evidence) const;

  const Basis& basis_;
  std::vector<Bin> bins_;
  std::vector<double> held_;       ///< The simulation's weight in each bin.
  std::vector<double> factors_;    ///< The factor on each group's typical width.
  std::vector<double> variances_;  ///< Those of the groups and the bins.
  Ripples ripples_;
  bool is_adapted_ = false;
};

}  // namespace unsmear
