#include "unsmear/reweight/comparison.hpp"

#include "unsmear/base/errors.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

std::vector<double> variance_floors(const Basis& reco, const Comparison& comparison) {
  DenseMatrix sums(2, reco.size());
  for (const auto& events : comparison.data) {
    sums += sums_of({reco, *events.reco}, 2, [&](std::size_t e, std::size_t power) {
      const double weight = events.weights[e];
      return power == 1 ? weight * weight : weight != 0 ? 1 : 0;
    });
  }
  const double typical = sums(1, 0) / sums(0, 0);
  std::vector<double> floors(reco.size(), 1e-12 * typical);
  for (const auto& group : reco.groups()) {
    if (group.kind != Basis::Group::Kind::curve && group.kind != Basis::Group::Kind::bin) continue;
    for (std::size_t i = group.first; i < group.first + group.size; ++i)
      floors[i] = sums(0, i) > 0 ? sums(1, i) / sums(0, i) : typical;
  }
  return floors;
}

}  // namespace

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

std::vector<double> reweighted(const Basis& truth, const Comparison& comparison,
                               std::span<const double> coefficients) {
  return times(weight_factors(truth, *comparison.truth, coefficients),
               comparison.simulation.weights);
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
  return sum_of_squares(groups.panels(), reco.size(), [&](std::size_t panel, float* parts) {
    groups.fill({reco, *events.reco}, events.weights, panel, parts);
  });
}

Signal::Signal(const Basis& reco, const Comparison& comparison)
    : sums(residuals(reco, comparison, {}).values),
      covariance(reco.size(), reco.size()),
      floors(variance_floors(reco, comparison)) {
  comparison.for_each_given(
      [&](const SelectedEvents& events, double) { covariance += covariance_of(reco, events); });
}

DenseMatrix Signal::covariance_with(const Basis& reco, const Comparison& comparison,
                                    std::span<const double> simulated) const {
  auto whole = covariance_of(reco, comparison.simulation.with(simulated));
  whole += covariance;
  return whole;
}

DenseMatrix Signal::regular(DenseMatrix whole) const {
  // The sums are not independent, as each axis's hats add up to 1. This share of each variance is
  // well above the rounding of single precision.
  constexpr double ridge = 1e-4;
  for (std::size_t i = 0; i < whole.rows; ++i) whole(i, i) += ridge * whole(i, i) + floors[i];
  return whole;
}

}  // namespace unsmear
