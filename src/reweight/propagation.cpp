#include "unsmear/reweight/propagation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/kernels/dense.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Adds `weight` to the total and to the bins of an event, in one lane of a SIMD batch.
void count_in(const CountedEvents& events, std::size_t row, double weight, float* lane) {
  lane[0] += static_cast<float>(weight);
  const std::size_t spectra = events.bin_indices.size() / events.weights.size();
  for (const std::size_t bin : events.bin_indices.subspan(row * spectra, spectra)) {
    if (bin > 0) lane[bin * lanes] += static_cast<float>(weight);
  }
}

std::vector<double> sizes_of(std::span<const double> weights) {
  std::vector<double> sizes(weights.size());
  std::ranges::transform(weights, sizes.begin(), [](double weight) { return std::abs(weight); });
  return sizes;
}

/// Returns Σ weight × f fᵀ, made regular, as the functions are not independent.
DenseMatrix regular_products(const Functions& f, std::span<const double> weights) {
  auto products = sum_of_squares(f, weights);
  const double least = 1e-15 * products(0, 0);
  for (std::size_t i = 0; i < products.rows; ++i) products(i, i) += 2e-4 * products(i, i) + least;
  return products;
}

}  // namespace

Propagation::Propagation(const WeightFit& fit, const CountedEvents& events) : fit_(fit) {
  const Functions terms{fit.bases().truth, *events.truth, fit.coefficients()};
  const std::size_t sums = events.sums, count = fit.coefficients().size();
  // The nuisances' columns stay 0.
  gradients_ = sum_of_products(simd_batches_of(events.weights.size()), sums, count,
                               [&](std::size_t batch, float* a, float* b) {
                                 terms.fill(batch, b);
                                 std::fill_n(a, sums * lanes, 0.0F);
                                 const std::size_t first = batch * lanes;
                                 for (std::size_t e = first;
                                      e < std::min(first + lanes, events.weights.size()); ++e)
                                   count_in(events, e, events.weights[e], a + e - first);
                               });
  const auto gain = product(gradients_, fit.gain());
  gain_.assign(gain.values.begin(), gain.values.end());
}

DenseMatrix Propagation::of_sample(const SelectedEvents& selected,
                                   const CountedEvents& truth) const {
  const Functions reco{fit_.bases().reco, *selected.reco};
  const std::size_t sums = gradients_.rows, seen = selected.weights.size();
  std::vector keys(selected.keys.begin(), selected.keys.end());
  keys.insert(keys.end(), truth.keys.begin(), truth.keys.end());
  const EventGroups groups(seen + truth.weights.size(), keys);
  return sum_of_squares(groups.simd_batches(), sums, [&](std::size_t batch, float* a) {
    thread_local Floats buffer;
    float* const parts = at_least(buffer, reco.size() * lanes);
    groups.fill(reco, selected.weights, batch, parts);
    multiply_simd_batch({gain_.data(), sums, reco.size(), reco.size()}, parts, {}, a);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      for (const auto row : groups.rows(batch, lane)) {
        if (row >= seen) count_in(truth, row - seen, -truth.weights[row - seen], a + lane);
      }
    }
  });
}

DenseMatrix Propagation::of_prior() const {
  return gram(transposed(product(gradients_, fit_.open())));
}

FineNoise::FineNoise(const Functions& functions, std::vector<double> variances)
    : functions_(functions),
      variances_(std::move(variances)),
      inverse_(Cholesky(regular_products(functions, variances_)).inverse()) {}

std::vector<float> FineNoise::operator()(std::span<const Random> streams,
                                         std::span<const std::uint64_t> keys) const {
  const auto noise = [&](std::size_t e, std::size_t k) {
    return (streams[k].keyed(keys[e]).below(2) == 0 ? 1 : -1) * std::sqrt(variances_[e]);
  };
  auto changes =
      values_of(functions_, product(sums_of(functions_, streams.size(), noise), inverse_));
  for (std::size_t k = 0, i = 0; k < streams.size(); ++k) {
    for (std::size_t e = 0; e < keys.size(); ++e, ++i)
      changes[i] = static_cast<float>(noise(e, k) - variances_[e] * changes[i]);
  }
  return changes;
}

SumMatcher::SumMatcher(const Functions& functions, std::span<const double> weights)
    : functions_(functions),
      weights_(weights),
      sizes_(sizes_of(weights)),
      sums_(sums_of(functions, weights)),
      products_(regular_products(functions, sizes_)) {}

std::vector<double> SumMatcher::operator()(std::span<const double> sums) const {
  const DenseMatrix change(1, functions_.size(),
                           products_.solve(minus({sums.begin(), sums.end()}, sums_)));
  const auto shares = values_of(functions_, change);
  std::vector weights(weights_.begin(), weights_.end());
  for (std::size_t e = 0; e < weights.size(); ++e) weights[e] += sizes_[e] * shares[e];
  return weights;
}

}  // namespace unsmear
