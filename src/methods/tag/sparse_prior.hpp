#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// A normal prior for coefficients in groups. The first group has the variance 1. Each other has
/// the variance with the highest evidence, or is held at 0 unless that beats having none by a
/// threshold.
///
/// The data enter by log likelihood = linear · c − cᵀ precision c / 2.
class SparsePrior {
 public:
  /// `groups` list the indices of their coefficients, and must outlive it.
  explicit SparsePrior(std::span<const std::vector<std::size_t>> groups);

  /// Chooses the variances of the groups one by one, each given those of the others. Returns by how
  /// much each can raise the log evidence; it is kept if that exceeds its threshold.
  std::vector<double> adapt(const DenseMatrix& precision, std::span<const double> linear,
                            std::span<const double> thresholds);

  [[nodiscard]] std::vector<double> posterior_mean(const DenseMatrix& precision,
                                                   std::span<const double> linear) const;

  /// Sets the coefficients of the groups that are held at 0 to 0.
  void zero_dropped(std::span<double> coefficients) const;

  /// Returns the log prior of the groups that are not held at 0, up to a constant.
  [[nodiscard]] double log_density(std::span<const double> coefficients) const;

 private:
  struct Posterior;
  [[nodiscard]] Posterior posterior(const DenseMatrix& precision,
                                    std::span<const double> linear) const;

  std::span<const std::vector<std::size_t>> groups_;
  std::vector<double> variances_;
};

}  // namespace unsmear
