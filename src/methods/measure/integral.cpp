#include "unsmear/measure/integral.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

void Integrals::add(std::span<const double> weights) {
  const std::size_t size = sums_.size();
  for (std::size_t first = 0; first < weights.size(); first += size, ++points_) {
    for (std::size_t i = 0; i < size; ++i) {
      sums_[i] += weights[first + i];
      squares_[i] += weights[first + i] * weights[first + i];
    }
  }
}

void Integrals::add(const Integrals& other) {
  points_ += other.points_;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    sums_[i] += other.sums_[i];
    squares_[i] += other.squares_[i];
  }
}

double Integrals::relative_error(std::size_t i) const {
  const auto n = static_cast<double>(points_);
  return std::sqrt(std::max(n * squares_[i] / sums_[i] / sums_[i] - 1, 0.0) / (n - 1));
}

double Integrals::effective_points() const {
  double inverse = 0;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    if (!(squares_[i] > 0 && std::isfinite(squares_[i]))) return 0;
    inverse += squares_[i] / sums_[i] / sums_[i];
  }
  return static_cast<double>(sums_.size()) / inverse;
}

Integrals integrate(const DrawWeights& draw, std::size_t integrands, const FitSpec& settings,
                    Random random) {
  constexpr std::size_t pilot_points = 384, batch = 128;
  // A pilot run seldom meets the largest weights, and so mostly finds too small a variance.
  constexpr double caution = 1.3;
  Integrals pilot(integrands), result(integrands);
  pilot.add(draw(random.keyed(0), std::min(pilot_points, settings.max_points)));
  const double variance = static_cast<double>(pilot.points()) / pilot.effective_points() - 1;
  const auto points = static_cast<std::size_t>(std::min(
      std::max(caution * variance / (settings.precision * settings.precision), 2.0 * batch),
      static_cast<double>(settings.max_points)));
  for (std::size_t key = 1; result.points() < points; ++key) {
    result.add(draw(random.keyed(key), std::min(batch, settings.max_points - result.points())));
  }
  return result;
}

}  // namespace unsmear
