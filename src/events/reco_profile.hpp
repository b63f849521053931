#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// Coarse histograms of the flow's conditions, by which a file is compared with the simulation.
struct RecoProfile {
  static constexpr std::size_t bins = 10;

  RecoProfile() = default;
  explicit RecoProfile(std::size_t conditions) : sums(conditions * bins), squares(sums.size()) {}

  std::vector<double> sums;     ///< Of the weights, condition after condition.
  std::vector<double> squares;  ///< Of the squared weights.

  void add(std::span<const float> conditions, double weight);
  void add(const RecoProfile& other);

  struct Difference {
    double significance;  ///< In standard deviations, from χ².
    double distance;      ///< The share of events that would have to change bins.
  };
  [[nodiscard]] Difference difference(const RecoProfile& other, std::size_t condition) const;
};

}  // namespace unsmear
