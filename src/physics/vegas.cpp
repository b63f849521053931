#include "unsmear/physics/vegas.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace unsmear {

VegasGrid::VegasGrid(std::size_t dimensions) : axes_(dimensions) {
  for (auto& axis : axes_) {
    for (std::size_t i = 0; i <= bins; ++i) axis.edges[i] = static_cast<double>(i) / bins;
  }
}

double VegasGrid::draw(Random& random, std::span<double> point) const {
  double weight = 1;
  for (std::size_t d = 0; d < axes_.size(); ++d) {
    const double place = random.uniform() * bins;
    const auto bin = std::min(static_cast<std::size_t>(place), bins - 1);
    const double low = axes_[d].edges[bin], width = axes_[d].edges[bin + 1] - low;
    point[d] = low + (place - static_cast<double>(bin)) * width;
    weight *= width * bins;
  }
  return weight;
}

void VegasGrid::add(std::span<const double> point, double weight) {
  for (std::size_t d = 0; d < axes_.size(); ++d) {
    auto& [edges, squares] = axes_[d];
    const auto inner = edges.begin() + 1;
    squares[std::upper_bound(inner, edges.end() - 1, point[d]) - inner] += weight * weight;
  }
}

void VegasGrid::refine() {
  // A part of the density stays even. Otherwise a tail ends in one wide bin, at whose near edge
  // the weights are largest by far.
  constexpr double even_part = 0.1;
  for (auto& [edges, squares] : axes_) {
    // The variance is least where a bin's probability follows the root of its Σ w².
    std::array<double, bins> shares{};
    for (std::size_t i = 0; i < bins; ++i) {
      const double around = squares[i > 0 ? i - 1 : i] + squares[i + 1 < bins ? i + 1 : i];
      shares[i] = std::sqrt(6 * squares[i] + around);
    }
    squares = {};
    const double sum = std::reduce(shares.begin(), shares.end());
    if (!(sum > 0 && std::isfinite(sum))) continue;
    for (std::size_t i = 0; i < bins; ++i) {
      shares[i] = (1 - even_part) * shares[i] / sum + even_part * (edges[i + 1] - edges[i]);
    }
    const auto old = edges;
    double below = 0;
    for (std::size_t edge = 1, bin = 0; edge < bins; ++edge) {
      const double wanted = static_cast<double>(edge) / bins;
      while (bin + 1 < bins && below + shares[bin] < wanted) below += shares[bin++];
      edges[edge] = std::lerp(old[bin], old[bin + 1], (wanted - below) / shares[bin]);
    }
  }
}

}  // namespace unsmear
