#include "unsmear/physics/integrator.hpp"

#include <algorithm>

namespace unsmear {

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
