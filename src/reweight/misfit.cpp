#include "unsmear/reweight/misfit.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/reweight/leverage.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Sums over events of their parts s / (1 − h).
struct LeftOutSums {
  explicit LeftOutSums(std::size_t size) : residuals(size), covariance(size, size) {}

  void add(const Basis& reco, const SelectedEvents& events, double sign, const Leverage& leverage) {
    const EventGroups groups(events.weights.size(), events.keys);
    std::vector<double> weights(events.weights.size()), owns(groups.simd_batches() * lanes);
    covariance +=
        sum_of_squares(groups.simd_batches(), reco.size(), [&](std::size_t batch, float* parts) {
          groups.fill({reco, *events.reco}, events.weights, batch, parts);
          std::array<double, lanes> factors{};
          for (std::size_t lane = 0; const double h : leverage(parts)) {
            const double factor = factors[lane] = left_out_factor(h);
            owns[batch * lanes + lane] = h * factor * factor;
            for (const auto row : groups.rows(batch, lane++))
              weights[row] = sign * factor * events.weights[row];
          }
          weigh_simd_batch(parts, reco.size(), factors, 0, parts);
        });
    residuals = plus(std::move(residuals), sums_of({reco, *events.reco}, weights));
    singles += sum_of(owns);
    single_squares += dot(owns, owns);
  }

  std::vector<double> residuals;
  DenseMatrix covariance;
  /// Sums of h / (1 − h)² and of its square. It is what an event gives when it is paired with
  /// itself.
  double singles = 0, single_squares = 0;
};

}  // namespace

Misfit misfit_of(const Basis& reco, const Comparison& comparison, double fitted,
                 std::span<const double> added) {
  const Signal signal(reco, comparison);
  const auto& simulation = comparison.simulation;
  const auto covariance = signal.covariance_with(reco, comparison, simulation.weights);
  auto predicted = sums_of({reco, *simulation.reco}, simulation.weights);
  const auto floors = signal.floors(predicted, covariance);
  const Cholesky noise(regular_covariance(covariance, floors));
  const auto inverse = noise.inverse();
  const Leverage leverage(noise);
  LeftOutSums sums(reco.size());
  comparison.for_each_given(
      [&](const SelectedEvents& events, double sign) { sums.add(reco, events, sign, leverage); });
  sums.add(reco, simulation, -1, leverage);
  if (!added.empty()) {
    predicted = plus(std::move(predicted), added);
    sums.residuals = minus(std::move(sums.residuals), added);
  }

  const double degrees = std::max(dot(inverse.values, covariance.values) - fitted, 1.0);
  const double pairs = dot(sums.residuals, product(inverse, sums.residuals)) - sums.singles;
  const auto ratio = product(inverse, sums.covariance);
  const double variance =
      2 * (dot(ratio.values, transposed(ratio).values) - sums.single_squares - fitted);
  // That leaves out how heavy events act on each other through C, which doubles their part.
  const double scale = std::sqrt(degrees / std::max(variance - degrees, degrees));
  Misfit misfit{std::max(degrees + scale * (pairs + fitted), 0.0), degrees,
                scale * dot(predicted, product(inverse, predicted))};
  for (std::size_t i = reco.first_bin(); misfit.bins.size() < reco.bins(); ++i) {
    const double error = std::sqrt(covariance(i, i) + floors[i]);
    misfit.bins.push_back(predicted[i] > 0
                              ? Estimate{signal.sums[i] / predicted[i] - 1, error / predicted[i]}
                              : Estimate{});
  }
  return misfit;
}

}  // namespace unsmear
