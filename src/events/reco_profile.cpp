#include "unsmear/events/reco_profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace unsmear {

void RecoProfile::add(std::span<const float> conditions, double weight) {
  // Conditions are standard normal in the simulation. No edge is at 0, where constants lie.
  constexpr std::array<float, bins - 1> edges{-1.8F, -1.1F, -0.6F, -0.2F, 0.2F,
                                              0.55F, 0.9F,  1.3F,  1.9F};
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const std::size_t bin =
        i * bins + std::ranges::count_if(edges, [&](float edge) { return conditions[i] > edge; });
    sums[bin] += weight;
    squares[bin] += weight * weight;
  }
}

void RecoProfile::add(const RecoProfile& other) {
  std::ranges::transform(sums, other.sums, sums.begin(), std::plus());
  std::ranges::transform(squares, other.squares, squares.begin(), std::plus());
}

RecoProfile::Difference RecoProfile::difference(const RecoProfile& other,
                                                std::size_t condition) const {
  const std::size_t first = condition * bins;
  const auto total = [&](const std::vector<double>& values) {
    return std::accumulate(&values[first], &values[first] + bins, 0.0);
  };
  const double ours = total(sums), theirs = total(other.sums);
  const double our_squares = total(squares), their_squares = total(other.squares);
  // χ² needs a few events in each bin.
  constexpr double fewest_events = 30;
  if (!(ours > 0 && theirs > 0 && theirs * theirs >= fewest_events * their_squares)) return {0, 0};

  double chi2 = 0, distance = 0, freedom = -1;
  for (std::size_t bin = first; bin < first + bins; ++bin) {
    const double gap = sums[bin] / ours - other.sums[bin] / theirs;
    // Their variance is what our shares predict, or what their weights show if that is more.
    const double expected = squares[bin] / our_squares * their_squares;
    const double variance =
        squares[bin] / (ours * ours) + std::max(expected, other.squares[bin]) / (theirs * theirs);
    if (variance == 0) continue;
    chi2 += gap * gap / variance;
    distance += std::abs(gap) / 2;
    ++freedom;
  }
  if (freedom < 1) return {0, 0};
  // Wilson and Hilferty: the cube root of χ² per degree of freedom is nearly normal.
  const double spread = 2 / (9 * freedom);
  return {(std::cbrt(chi2 / freedom) - 1 + spread) / std::sqrt(spread), distance};
}

}  // namespace unsmear
