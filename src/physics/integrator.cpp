#include "unsmear/physics/integrator.hpp"

#include <algorithm>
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

Integrator::Integrator(HardProcess process, std::span<const double> values,
                       std::vector<OutgoingCut> cuts)
    : process_(std::move(process)),
      space_(process_.masses(), process_.energy(), std::move(cuts)),
      grid_(space_.dimensions()) {
  constexpr std::size_t rounds = 10, points_per_dimension = 2000;
  const std::size_t rows = process_.rows_in(values), dimensions = space_.dimensions();
  const std::size_t count = points_per_dimension * dimensions;
  Random random(1);
  for (std::size_t round = 0; round < rounds; ++round) {
    const auto points = draw(count, random);
    const auto weights = weigh(points, values);
    // Each parameter point counts by its shape, however small its cross section.
    std::vector<double> sums(rows);
    for (std::size_t i = 0; i < weights.size(); ++i) sums[i % rows] += weights[i];
    for (std::size_t i = 0; i < count; ++i) {
      double largest = 0;
      for (std::size_t row = 0; row < rows; ++row) {
        if (sums[row] > 0) largest = std::max(largest, weights[i * rows + row] / sums[row]);
      }
      grid_.add({&points.cube[i * dimensions], dimensions}, largest);
    }
    grid_.refine();
  }
}

WeightedPoints Integrator::draw(std::size_t count, Random& random) const {
  const std::size_t width = 4 * space_.particles(), dimensions = space_.dimensions();
  WeightedPoints points{std::vector<double>(count * width), std::vector<double>(count),
                        std::vector<double>(count * dimensions)};
  for (std::size_t i = 0; i < count; ++i) {
    const std::span cube(&points.cube[i * dimensions], dimensions);
    points.weights[i] = grid_.draw(random, cube);
    points.weights[i] *= space_.map(cube, {&points.momenta[i * width], width});
  }
  return points;
}

std::vector<double> Integrator::weigh(const WeightedPoints& points,
                                      std::span<const double> values) const {
  const std::size_t rows = process_.rows_in(values);
  std::vector<double> weights(points.weights.size() * rows);
  process_.differential(points.momenta, values, weights);
  for (std::size_t i = 0; i < points.weights.size(); ++i) {
    for (std::size_t row = 0; row < rows; ++row) weights[i * rows + row] *= points.weights[i];
  }
  return weights;
}

}  // namespace unsmear
