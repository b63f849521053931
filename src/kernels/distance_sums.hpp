#pragma once

#include <span>
#include <vector>

namespace unsmear {

/// For each event k, sums over all events j of the Euclidean distance b_kj between their y.
struct DistanceSums {
  std::vector<double> plain;      ///< Σ p_j b_kj.
  std::vector<double> with_sign;  ///< Σ p_j sign(x_k − x_j) b_kj.
};

/// `y` holds one column after the other. It takes O(n²) time and O(n) memory.
DistanceSums distance_sums(std::span<const double> x, std::span<const double> y,
                           std::span<const double> p);

}  // namespace unsmear
