#include "unsmear/reweight/linearisation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/kernels/dense.hpp"
#include "unsmear/reweight/leverage.hpp"

namespace unsmear {
namespace {

std::vector<std::size_t> group_ends(const Basis& reco) {
  std::vector<std::size_t> ends;
  const auto& groups = reco.groups();
  for (std::size_t g = 1; g < groups.size(); ++g) {
    if (groups[g].size > 1 || groups[g].kind != groups[g - 1].kind) ends.push_back(groups[g].first);
  }
  ends.push_back(reco.size());
  return ends;
}

/// Each row's share of its event's h in all sums, and of h / (1 − h) up to each of the ends.
struct RowLeverages {
  std::vector<double> plain;
  std::vector<float> left_out;
};

RowLeverages add_to_shifts(const Basis& reco, const SelectedEvents& events, double sign,
                           const Leverage& leverage, Linearisation& here) {
  const EventGroups groups(events.weights.size(), events.keys);
  const std::size_t count = here.ends.size();
  RowLeverages shares{std::vector<double>(events.weights.size()),
                      std::vector<float>(events.weights.size() * count)};
  const auto fill = [&](std::size_t batch, float* factors, float* parts) {
    groups.fill({reco, *events.reco}, events.weights, batch, parts);
    leverage.up_to(here.ends, parts, factors);
    for (std::size_t i = 0; i < count * lanes; ++i) {
      const double h = factors[i], odds = h * left_out_factor(h);
      factors[i] = static_cast<float>(sign * odds);
      const auto rows = groups.rows(batch, i % lanes);
      for (const auto row : rows) {
        shares.plain[row] = h / static_cast<double>(rows.size());
        shares.left_out[row * count + i / lanes] =
            static_cast<float>(odds / static_cast<double>(rows.size()));
      }
    }
  };
  here.shifts += sum_of_products(groups.simd_batches(), count, reco.size(), fill);
  return shares;
}

/// A fake's own terms are 0 but for the rate. It follows the mean of the others' terms.
void add_fakes(const Functions& reco, const Functions& truth, std::span<const double> weights,
               DenseMatrix& derivatives) {
  std::vector<double> fakes(weights.size()), others(weights.size());
  for (std::size_t e = 0; e < weights.size(); ++e)
    (truth.basis.has_truth(truth.events, e) ? others : fakes)[e] = weights[e];
  if (std::ranges::count(fakes, 0.0) == std::ssize(fakes)) return;
  const auto sums = sums_of(reco, fakes), terms = sums_of(truth, others);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (std::size_t k = 1; k < terms.size(); ++k)
      derivatives(i, k) += sums[i] * terms[k] / terms[0];
  }
}

}  // namespace

Linearisation::Linearisation(const FitPoint& point)
    : ends(group_ends(point.bases.reco)), shifts(ends.size(), ends.back()) {
  const Comparison& comparison = point.comparison;
  const auto weights = reweighted(point.bases.truth, comparison, point.coefficients);
  const Functions reco{point.bases.reco, *comparison.simulation.reco},
      truth{point.bases.truth, *comparison.truth, point.coefficients};
  covariance = point.signal.covariance_with(reco.basis, comparison, weights);
  derivatives = sum_of_products(simd_batches_of(weights.size()), reco.size(), truth.size(),
                                [&](std::size_t batch, float* a, float* b) {
                                  reco.fill(batch, a);
                                  weigh_simd_batch(a, reco.size(), weights, batch, a);
                                  truth.fill(batch, b);
                                });
  add_fakes(reco, truth, weights, derivatives);
  // The derivative by the rate is the prediction itself.
  for (std::size_t i = 0; i < reco.size(); ++i) predicted.push_back(derivatives(i, 0));

  floors = point.signal.floors(predicted, covariance);
  auto whole = regular_covariance(covariance, floors);
  whole += point.freedom;
  const Cholesky factor(std::move(whole));
  projector = factor.inverse();
  const Leverage leverage(factor);
  comparison.for_each_given([&](const SelectedEvents& events, double sign) {
    add_to_shifts(reco.basis, events, sign, leverage, *this);
  });
  const auto shares =
      add_to_shifts(reco.basis, comparison.simulation.with(weights), -1, leverage, *this);
  own_gradients = sums_of(truth, ends.size(), [&](std::size_t row, std::size_t k) {
    return shares.left_out[row * ends.size() + k];
  });
  noise = sum_of_squares(truth, shares.plain);
}

double shared_leverage(const FitPoint& point, const Linearisation& here, const Comparison& varied) {
  const std::vector<float> matrix(here.projector.values.begin(), here.projector.values.end());
  const Basis& reco = point.bases.reco;
  const std::size_t size = reco.size();
  double total = 0;
  const auto add = [&](const SelectedEvents& own, const SelectedEvents& other) {
    std::vector keys(own.keys.begin(), own.keys.end());
    keys.insert(keys.end(), other.keys.begin(), other.keys.end());
    const EventGroups groups(own.weights.size() + other.weights.size(), keys);
    total +=
        sum_of_products(groups.simd_batches(), 1, 1, [&](std::size_t batch, float* a, float* b) {
          thread_local Floats buffer;
          float* const parts = at_least(buffer, 2 * size * lanes);
          float* const weighed = parts + size * lanes;
          groups.fill({reco, *own.reco}, own.weights, batch, parts);
          multiply_simd_batch({matrix.data(), size, size, size}, parts, {}, weighed);
          std::ranges::transform(lane_products(parts, weighed, size), a,
                                 [](float h) { return static_cast<float>(left_out_factor(h)); });
          groups.fill({reco, *other.reco}, other.weights, batch, parts, own.weights.size());
          std::ranges::copy(lane_products(parts, weighed, size), b);
        }).values[0];
  };
  const Comparison& nominal = point.comparison;
  for (std::size_t i = 0; i < nominal.data.size(); ++i) add(nominal.data[i], varied.data[i]);
  for (std::size_t i = 0; i < nominal.backgrounds.size(); ++i)
    add(nominal.backgrounds[i], varied.backgrounds[i]);
  add(nominal.simulation.with(reweighted(point.bases.truth, nominal, point.coefficients)),
      varied.simulation.with(reweighted(point.bases.truth, varied, point.coefficients)));
  return total;
}

}  // namespace unsmear
