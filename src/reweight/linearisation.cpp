#include "unsmear/reweight/linearisation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/kernels/dense.hpp"
#include "unsmear/reweight/leverage.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Each row's share of its event's h, and of h / (1 − h).
struct RowLeverages {
  std::vector<double> plain, left_out;
};

RowLeverages add_to_shift(const Basis& reco, const SelectedEvents& events, double sign,
                          const Leverage& leverage, std::vector<double>& shift) {
  const EventGroups groups(events.weights.size(), events.keys);
  RowLeverages shares{std::vector<double>(events.weights.size()),
                      std::vector<double>(events.weights.size())};
  const auto sums = sum_of_products(
      groups.panels(), 1, reco.size(), [&](std::size_t panel, float* factors, float* parts) {
        groups.fill({reco, *events.reco}, events.weights, panel, parts);
        for (std::size_t lane = 0; const double h : leverage(parts)) {
          factors[lane] = static_cast<float>(sign * (left_out_factor(h) - 1));
          const auto rows = groups.rows(panel, lane++);
          for (const auto row : rows) {
            shares.plain[row] = h / static_cast<double>(rows.size());
            shares.left_out[row] = shares.plain[row] * left_out_factor(h);
          }
        }
      });
  shift = plus(std::move(shift), sums.values);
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

Linearisation::Linearisation(const FitPoint& point) : shift(point.bases.reco.size()) {
  const Comparison& comparison = point.comparison;
  const auto weights = reweighted(point.bases.truth, comparison, point.coefficients);
  const Functions reco{point.bases.reco, *comparison.simulation.reco},
      truth{point.bases.truth, *comparison.truth, point.coefficients};
  covariance = point.signal.covariance_with(reco.basis, comparison, weights);
  derivatives = sum_of_products(panels_of(weights.size()), reco.size(), truth.size(),
                                [&](std::size_t panel, float* a, float* b) {
                                  reco.fill(panel, a);
                                  weigh_panel(a, reco.size(), weights, panel, a);
                                  truth.fill(panel, b);
                                });
  add_fakes(reco, truth, weights, derivatives);
  // The derivative by the rate is the prediction itself.
  for (std::size_t i = 0; i < reco.size(); ++i) predicted.push_back(derivatives(i, 0));

  floors = point.signal.floors(predicted);
  auto whole = regular_covariance(covariance, floors);
  whole += point.freedom;
  projector = Cholesky(std::move(whole)).inverse();
  const Leverage leverage(projector);
  comparison.for_each_given([&](const SelectedEvents& events, double sign) {
    add_to_shift(reco.basis, events, sign, leverage, shift);
  });
  const auto [plain, left_out] =
      add_to_shift(reco.basis, comparison.simulation.with(weights), -1, leverage, shift);
  own_gradient = sums_of(truth, left_out);
  noise = sum_of_squares(truth, plain);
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
    total += sum_of_products(groups.panels(), 1, 1, [&](std::size_t panel, float* a, float* b) {
               thread_local Floats buffer;
               float* const parts = at_least(buffer, 2 * size * lanes);
               float* const weighed = parts + size * lanes;
               groups.fill({reco, *own.reco}, own.weights, panel, parts);
               multiply_panel({matrix.data(), size, size, size}, parts, {}, weighed);
               std::ranges::transform(lane_products(parts, weighed, size), a, [](float h) {
                 return static_cast<float>(left_out_factor(h));
               });
               groups.fill({reco, *other.reco}, other.weights, panel, parts, own.weights.size());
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
