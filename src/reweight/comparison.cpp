#include "unsmear/reweight/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {

void require_signal(double observed, double background) {
  if (observed > 0 && observed > background) return;
  throw InputError("the data's {:.6g} events leave no signal above a background of {:.6g}",
                   observed, background);
}

double Comparison::signal() const {
  double observed = 0, background = 0;
  for_each_given([&](const SelectedEvents& events, double sign) {
    (sign > 0 ? observed : background) += sum_of(events.weights);
  });
  require_signal(observed, background);
  return observed - background;
}

std::vector<double> at_same_purity(const Basis& truth, const PlacedEvents& events,
                                   std::span<const double> weights, std::vector<double> factors) {
  double before = 0, after = 0;
  std::vector<std::size_t> fakes;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (truth.has_truth(events, e)) {
      before += weights[e];
      after += weights[e] * factors[e];
    } else {
      fakes.push_back(e);
    }
  }
  for (const auto e : fakes) factors[e] = after / before;
  return times(std::move(factors), weights);
}

std::vector<double> reweighted(const Basis& truth, const Comparison& comparison,
                               std::span<const double> coefficients) {
  return at_same_purity(truth, *comparison.truth, comparison.simulation.weights,
                        weight_factors(truth, *comparison.truth, coefficients));
}

DenseMatrix residuals(const Basis& reco, const Comparison& comparison,
                      std::span<const double> simulated, std::size_t parts) {
  DenseMatrix sums(parts, reco.size());
  const auto add = [&](const SelectedEvents& events, double sign) {
    sums += sums_of({reco, *events.reco}, parts, [&](std::size_t e, std::size_t part) {
      const bool is_in =
          parts == 1 || Random(events.keys.empty() ? e : events.keys[e]).below(parts) == part;
      return is_in ? sign * events.weights[e] : 0;
    });
  };
  comparison.for_each_given(add);
  if (!simulated.empty()) add(comparison.simulation.with(simulated), -1);
  return sums;
}

DenseMatrix covariance_of(const Basis& reco, const SelectedEvents& events) {
  const EventGroups groups(events.weights.size(), events.keys);
  return sum_of_squares(groups.simd_batches(), reco.size(), [&](std::size_t batch, float* parts) {
    groups.fill({reco, *events.reco}, events.weights, batch, parts);
  });
}

Signal::Signal(const Basis& reco, const Comparison& comparison)
    : sums(residuals(reco, comparison, {}).values),
      covariance(reco.size(), reco.size()),
      event_weights(reco.size()) {
  comparison.for_each_given(
      [&](const SelectedEvents& events, double) { covariance += covariance_of(reco, events); });
  DenseMatrix powers(3, reco.size());
  for (const auto& events : comparison.data) {
    powers += sums_of({reco, *events.reco}, 3, [&](std::size_t e, std::size_t power) {
      const double size = std::abs(events.weights[e]);
      return power == 2 ? size * size : power == 1 || size == 0 ? size : 1;
    });
  }
  squares.assign(reco.size(), 1e-12 * powers(2, 0) / powers(0, 0));
  for (const auto& group : reco.groups()) {
    if (group.kind != Basis::Group::Kind::curve && group.kind != Basis::Group::Kind::bin) continue;
    for (std::size_t i = group.first; i < group.first + group.size; ++i) {
      const std::size_t filled = powers(0, i) > 0 ? i : 0;
      event_weights[i] = powers(1, filled) / powers(0, filled);
      squares[i] = powers(2, filled) / powers(0, filled);
    }
  }
}

std::vector<double> Signal::floors(std::span<const double> predicted,
                                   const DenseMatrix& whole) const {
  const auto simulated_weight = [&](std::size_t i) {
    const bool is_filled = i < sums.size() && event_weights[i] > 0 && predicted[i] > 0;
    return is_filled ? std::max(whole(i, i) - covariance(i, i), 0.0) / predicted[i] : 0;
  };
  auto all = squares;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double higher = std::max(predicted[i], sums[i]);
    if (!(event_weights[i] > 0 && higher > 0)) continue;
    double weight = predicted[i] > sums[i] ? event_weights[i] : simulated_weight(i);
    // An empty sum's neighbour tells what a simulated event would weigh there.
    if (weight == 0) weight = std::max(simulated_weight(i - 1), simulated_weight(i + 1));
    all[i] += weight * std::pow(std::min(std::abs(predicted[i] - sums[i]), higher), 2) / higher;
  }
  return all;
}

DenseMatrix Signal::covariance_with(const Basis& reco, const Comparison& comparison,
                                    std::span<const double> simulated) const {
  auto whole = covariance_of(reco, comparison.simulation.with(simulated));
  whole += covariance;
  return whole;
}

DenseMatrix regular_covariance(DenseMatrix covariance, std::span<const double> floors) {
  // The sums are not independent, as each axis's B-splines add up to 1. This share of each variance
  // is well above the rounding of single precision.
  constexpr double ridge = 1e-4;
  for (std::size_t i = 0; i < covariance.rows; ++i)
    covariance(i, i) += ridge * covariance(i, i) + floors[i];
  return covariance;
}

}  // namespace unsmear
