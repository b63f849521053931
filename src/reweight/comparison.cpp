#include "unsmear/reweight/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/kernels/dense.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Adds a sample to r, the shift and C. Returns each row's share of its event's leverage.
std::vector<double> add_sample(const Basis& reco, const SelectedEvents& events, double sign,
                               std::span<const float> projector, Linearisation& into) {
  const std::size_t size = reco.size();
  const EventGroups groups(events.weights.size(), events.keys);
  std::vector<double> leverages(events.weights.size());
  // The second factor has two more rows, which give Σ s and the shift.
  const auto sums = sum_of_products(
      groups.panels(), size, size + 2, [&](std::size_t panel, float* parts, float* factors) {
        groups.fill({reco, *events.reco}, events.weights, panel, parts);
        std::array<float, lanes> own{};
        if (!projector.empty()) {
          multiply_panel({projector.data(), size, size, size}, parts, {}, factors);
          for (std::size_t i = 0; i < size * lanes; i += lanes) {
#pragma omp simd
            for (std::size_t lane = 0; lane < lanes; ++lane)
              own[lane] += parts[i + lane] * factors[i + lane];
          }
        }
        std::copy_n(parts, size * lanes, factors);
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          // An event that carries a sum nearly alone has no others to be judged by.
          const float leverage = std::clamp(own[lane], 0.0F, 1.0F),
                      bounded = std::min(leverage, 0.5F);
          factors[size * lanes + lane] = 1;
          factors[(size + 1) * lanes + lane] = bounded / (1 - bounded);
          const auto rows = groups.rows(panel, lane);
          for (const auto row : rows) leverages[row] = leverage / static_cast<double>(rows.size());
        }
      });
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) into.covariance(i, j) += sums(i, j);
    into.residuals[i] += sign * sums(i, size);
    into.shift[i] += sign * sums(i, size + 1);
  }
  return leverages;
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
  if (!simulated.empty())
    add({comparison.simulation.reco, simulated, comparison.simulation.keys}, -1);
  return sums;
}

DenseMatrix covariance_of(const Basis& reco, const Comparison& comparison,
                          std::span<const double> simulated) {
  DenseMatrix covariance(reco.size(), reco.size());
  const auto add = [&](const SelectedEvents& events, double) {
    const EventGroups groups(events.weights.size(), events.keys);
    covariance += sum_of_products(groups.panels(), reco.size(), reco.size(),
                                  [&](std::size_t panel, float* a, float* b) {
                                    groups.fill({reco, *events.reco}, events.weights, panel, a);
                                    std::copy_n(a, reco.size() * lanes, b);
                                  });
  };
  comparison.for_each_given(add);
  add({comparison.simulation.reco, simulated, comparison.simulation.keys}, -1);
  return covariance;
}

double shared_leverage(const Bases& bases, const Comparison& nominal, const Comparison& varied,
                       std::span<const double> coefficients, const DenseMatrix& projector) {
  const std::vector<float> matrix(projector.values.begin(), projector.values.end());
  const std::size_t size = bases.reco.size();
  double total = 0;
  const auto add = [&](const SelectedEvents& own, const SelectedEvents& other) {
    std::vector keys(own.keys.begin(), own.keys.end());
    keys.insert(keys.end(), other.keys.begin(), other.keys.end());
    const EventGroups groups(own.weights.size() + other.weights.size(), keys);
    total +=
        sum_of_products(groups.panels(), 1, 1, [&](std::size_t panel, float* a, float* b) {
          thread_local Floats buffer;
          float* const parts = at_least(buffer, 2 * size * lanes);
          float* const weighed = parts + size * lanes;
          groups.fill({bases.reco, *own.reco}, own.weights, panel, parts);
          multiply_panel({matrix.data(), size, size, size}, parts, {}, weighed);
          groups.fill({bases.reco, *other.reco}, other.weights, panel, parts, own.weights.size());
          std::fill_n(a, lanes, 1.0F);
          std::fill_n(b, lanes, 0.0F);
          for (std::size_t i = 0; i < size * lanes; ++i) b[i % lanes] += parts[i] * weighed[i];
        }).values[0];
  };
  for (std::size_t i = 0; i < nominal.data.size(); ++i) add(nominal.data[i], varied.data[i]);
  for (std::size_t i = 0; i < nominal.backgrounds.size(); ++i)
    add(nominal.backgrounds[i], varied.backgrounds[i]);
  add({nominal.simulation.reco, reweighted(bases.truth, nominal, coefficients),
       nominal.simulation.keys},
      {varied.simulation.reco, reweighted(bases.truth, varied, coefficients),
       varied.simulation.keys});
  return total;
}

Linearisation::Linearisation(const Bases& bases, const Comparison& comparison,
                             std::span<const double> coefficients, const DenseMatrix& projector)
    : weights(reweighted(bases.truth, comparison, coefficients)),
      residuals(bases.reco.size()),
      shift(residuals.size()),
      covariance(residuals.size(), residuals.size()),
      derivatives(residuals.size(), bases.truth.size()),
      noise(bases.truth.size(), bases.truth.size()) {
  const std::vector<float> matrix(projector.values.begin(), projector.values.end());
  comparison.for_each_given([&](const SelectedEvents& events, double sign) {
    add_sample(bases.reco, events, sign, matrix, *this);
  });
  const auto& simulation = comparison.simulation;
  const auto leverages =
      add_sample(bases.reco, {simulation.reco, weights, simulation.keys}, -1, matrix, *this);

  const Functions reco{bases.reco, *simulation.reco},
      truth{bases.truth, *comparison.truth, coefficients};
  const std::size_t noise_rows = matrix.empty() ? 0 : truth.size();
  const auto sums =
      sum_of_products(panels_of(weights.size()), reco.size() + noise_rows, truth.size(),
                      [&](std::size_t panel, float* a, float* b) {
                        reco.fill(panel, a);
                        weigh_panel(a, reco.size(), weights, panel, a);
                        truth.fill(panel, b);
                        weigh_panel(b, noise_rows, leverages, panel, a + reco.size() * lanes);
                      });
  const auto middle = sums.values.begin() + std::ssize(derivatives.values);
  std::copy(sums.values.begin(), middle, derivatives.values.begin());
  std::copy(middle, sums.values.end(), noise.values.begin());
}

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

DenseMatrix regular_covariance(DenseMatrix covariance, std::span<const double> floors) {
  // The sums are not independent, as each axis's hats add up to 1. This share of each variance is
  // well above the rounding of single precision.
  constexpr double ridge = 1e-4;
  for (std::size_t i = 0; i < covariance.rows; ++i)
    covariance(i, i) += ridge * covariance(i, i) + floors[i];
  return covariance;
}

Misfit misfit_of(const Basis& reco, const Linearisation& here, std::span<const double> residuals,
                 std::span<const double> floors, const DenseMatrix& inverse) {
  // The derivative by the rate is the prediction itself.
  std::vector<double> predicted(reco.size());
  for (std::size_t i = 0; i < predicted.size(); ++i) predicted[i] = here.derivatives(i, 0);
  Misfit misfit{dot(residuals, product(inverse, residuals)),
                dot(inverse.values, here.covariance.values),
                dot(predicted, product(inverse, predicted))};
  // C comes from the same events as r, so that for a given C the mean of r is minus the shift.
  misfit.degrees += dot(here.shift, product(inverse, here.shift));
  for (std::size_t i = reco.first_bin(); misfit.bins.size() < reco.bins(); ++i) {
    const double error = std::sqrt(here.covariance(i, i) + floors[i]);
    misfit.bins.push_back(predicted[i] > 0
                              ? Estimate{residuals[i] / predicted[i], error / predicted[i]}
                              : Estimate{});
  }
  return misfit;
}

Misfit misfit_of(const Bases& bases, const Comparison& comparison) {
  const Linearisation here(bases, comparison, std::vector<double>(bases.truth.size()), {});
  const auto floors = variance_floors(bases.reco, comparison);
  return misfit_of(bases.reco, here, here.residuals, floors,
                   Cholesky(regular_covariance(here.covariance, floors)).inverse());
}

}  // namespace unsmear
