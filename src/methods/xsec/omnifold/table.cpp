#include "unsmear/xsec/omnifold/table.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "unsmear/base/parallel.hpp"
#include "unsmear/kernels/dense.hpp"
#include "unsmear/kernels/elementwise.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Floats are summed within a block of this many events, and the blocks' sums as doubles.
constexpr std::size_t events_per_block = 128 * lanes;

constexpr float feature_unit = FeatureTable::largest / INT16_MAX;

/// The weights of the SIMD batch that starts at the event `first`, with zeros beyond the last
/// event.
std::array<float, lanes> weights_of_batch(std::span<const float> weights, std::size_t first) {
  std::array<float, lanes> padded{};
  std::copy_n(&weights[first], std::min(lanes, weights.size() - first), padded.begin());
  return padded;
}

/// Adds up, in a fixed order, the `size` first floats that block_sum(first, length) returns.
template <class BlockSum>
std::vector<double> sum_over_blocks(std::size_t events, std::size_t size,
                                    const BlockSum& block_sum) {
  std::vector<Floats> parts((events + events_per_block - 1) / events_per_block);
  parallel_ranges(events, events_per_block, [&](std::size_t first, std::size_t length) {
    parts[first / events_per_block] = block_sum(first, length);
  });
  std::vector<double> total(size);
  for (const auto& part : parts) {
    for (std::size_t i = 0; i < size; ++i) total[i] += part[i];
  }
  return total;
}

/// Returns the cross entropy's second derivative along a direction that changes the logits by
/// `change`.
///
/// Two lower limits keep Newton's step short where that derivative says little: for events whose
/// probability is near 0 or 1, and where negative weights cancel most of the positive ones.
double curvature_along(std::span<const float> change, std::span<const float> probabilities,
                       const ClassWeights& weights) {
  double with_signs = 0, without_signs = 0;
  for (std::size_t e = 0; e < change.size(); ++e) {
    const float p = probabilities[e], weight = weights.numerator[e] + weights.denominator[e];
    const float term = weight * std::max(p * (1 - p), 0.03F) * change[e] * change[e];
    with_signs += term;
    without_signs += std::abs(term);
  }
  return std::max(with_signs, 0.1 * without_signs);
}

}  // namespace

FeatureTable::FeatureTable(std::size_t events, std::size_t features)
    : events_(events), features_(features), values_(round_up(events) * features) {}

void FeatureTable::set_batch(std::size_t index, std::span<const float> values) {
  assert(values.size() == features_ * lanes);
  std::ranges::transform(values, &values_[index * values.size()], [](float value) {
    const float units = std::clamp(value, -largest, largest) / feature_unit;
    return static_cast<std::int16_t>(units + std::copysign(0.5F, units));
  });
}

std::vector<float> FeatureTable::combine(std::span<const double> theta, std::size_t events) const {
  assert(theta.size() == features_ && events <= events_);
  std::vector<float> factors(features_);
  for (std::size_t k = 0; k < features_; ++k)
    factors[k] = static_cast<float>(theta[k]) * feature_unit;
  std::vector<float> result(round_up(events));
  parallel_ranges(events, events_per_block, [&](std::size_t first, std::size_t length) {
    for (std::size_t e = first; e < first + length; e += lanes) {
      std::array<float, lanes> sums{};
      const std::int16_t* row = batch(e / lanes);
      for (const float factor : factors) {
        for (std::size_t i = 0; i < lanes; ++i) sums[i] += factor * row[i];
        row += lanes;
      }
      std::ranges::copy(sums, &result[e]);
    }
  });
  result.resize(events);
  return result;
}

std::vector<double> FeatureTable::sum(std::span<const float> weights) const {
  assert(weights.size() <= events_);
  return sum_over_blocks(weights.size(), features_, [&](std::size_t first, std::size_t length) {
    // Partial sums side by side let the compiler use vectors without reordering any addition.
    constexpr std::size_t side = 8;
    std::vector<std::array<float, side>> partial(features_);
    for (std::size_t e = first; e < first + length; e += lanes) {
      const auto w = weights_of_batch(weights, e);
      const std::int16_t* row = batch(e / lanes);
      for (auto& sums : partial) {
        auto next = sums;
        for (std::size_t lane = 0; lane < lanes; lane += side) {
#pragma omp simd
          for (std::size_t i = 0; i < side; ++i) next[i] += w[lane + i] * row[lane + i];
        }
        sums = next;
        row += lanes;
      }
    }
    Floats sums(features_);
    for (std::size_t k = 0; k < features_; ++k) {
      for (const float term : partial[k]) sums[k] += term * feature_unit;
    }
    return sums;
  });
}

Cholesky FeatureTable::curvature(std::span<const float> weights) const {
  assert(weights.size() <= events_);
  DenseMatrix matrix(features_, features_);
  matrix.values = sum_over_blocks(
      weights.size(), matrix.values.size(), [&](std::size_t first, std::size_t length) {
        Floats sums(features_ * (features_ + 1) + lanes), weighted(features_ * lanes);
        Floats values(weighted.size()), scratch(lanes * lanes);
        for (std::size_t e = first; e < first + length; e += lanes) {
          const auto w = weights_of_batch(weights, e);
          std::transform(batch(e / lanes), batch(e / lanes) + values.size(), values.begin(),
                         [](float units) { return units * feature_unit; });
          for (std::size_t k = 0; k < weighted.size(); k += lanes) {
            for (std::size_t i = 0; i < lanes; ++i) weighted[k + i] = w[i] * values[k + i];
          }
          accumulate_gradient(weighted.data(), features_, values.data(), features_, 1,
                              scratch.data(), sums.data());
        }
        return sums;
      });
  // The small share outweighs the floats' rounding, where features depend on each other.
  for (std::size_t k = 0; k < features_; ++k) matrix(k, k) += 1 + 1e-5 * matrix(k, k);
  return Cholesky(std::move(matrix));
}

std::vector<float> ClassWeights::curvatures() const {
  std::vector<float> result(numerator.size());
  for (std::size_t e = 0; e < result.size(); ++e) {
    result[e] = (std::abs(numerator[e]) + std::abs(denominator[e])) / 4;
  }
  return result;
}

LogRatio fit_log_ratio(const FeatureTable& table, const ClassWeights& weights,
                       const Cholesky& preconditioner, std::size_t steps) {
  const std::size_t events = weights.numerator.size(), features = table.features();
  LogRatio fit{std::vector<double>(features), std::vector<float>(events)};
  Floats probabilities(round_up(events), 0.5F);
  std::vector<float> residuals(events);
  std::vector<double> direction(features), last_descent(features);
  double last_norm = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    if (step > 0) {
      std::ranges::copy(fit.values, probabilities.begin());
      activate(Activation::sigmoid, probabilities.data(), probabilities.size());
    }
    for (std::size_t e = 0; e < events; ++e) {
      const float p = probabilities[e];
      residuals[e] = weights.numerator[e] * (1 - p) - weights.denominator[e] * p;
    }
    auto descent = minus(table.sum(residuals), fit.coefficients);
    const auto newton = preconditioner.solve(descent);
    const double norm = dot(newton, descent);
    if (norm == 0) break;  // At the exact minimum there is no direction.

    // Polak and Ribière's choice, which falls back on the Newton direction by itself.
    const double memory =
        step == 0 ? 0 : std::max(0.0, (norm - dot(newton, last_descent)) / last_norm);
    for (std::size_t k = 0; k < features; ++k) direction[k] = newton[k] + memory * direction[k];
    const auto change = table.combine(direction, events);
    const double length =
        dot(direction, descent) /
        (dot(direction, direction) + curvature_along(change, probabilities, weights));
    for (std::size_t k = 0; k < features; ++k) fit.coefficients[k] += length * direction[k];
    for (std::size_t e = 0; e < events; ++e)
      fit.values[e] += static_cast<float>(length) * change[e];
    last_descent = std::move(descent);
    last_norm = norm;
  }
  return fit;
}

}  // namespace unsmear
