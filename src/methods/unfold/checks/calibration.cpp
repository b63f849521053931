#include "unsmear/unfold/checks/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// Returns the probability that a Brownian bridge strays farther than `reach` from zero.
double kolmogorov_p_value(double reach) {
  if (reach < 0.2) return 1;
  double sum = 0;
  for (int k = 1; k <= 30; ++k) sum += (k % 2 == 1 ? 2 : -2) * std::exp(-2 * k * k * reach * reach);
  return std::clamp(sum, 0.0, 1.0);
}

}  // namespace

TruthRank::TruthRank(const RankedSamples& posterior, std::size_t row) {
  const auto samples = posterior.samples(row);
  const auto [first, last] =
      std::equal_range(samples.begin(), samples.end(), posterior.truth()[row]);
  ranks_ = static_cast<double>(samples.size() + 1);
  below_ = static_cast<double>(first - samples.begin());
  slope_ = 1 / static_cast<double>(last - first + 1);
}

std::vector<WeightedRow> rankable_rows(const RankedSamples& posterior, WeightedRows rows,
                                       std::size_t samples) {
  auto kept = defined_rows(posterior.truth(), rows);
  std::erase_if(kept, [&](auto event) { return posterior.samples(event.row).size() < samples; });
  return kept;
}

Calibration calibration(const RankedSamples& posterior, WeightedRows rows) {
  const std::size_t steps = std::min<std::size_t>(posterior.per_event() + 1, 101);
  std::vector<double> quantiles;
  for (std::size_t j = 0; j <= steps; ++j) {
    quantiles.push_back(static_cast<double>(j) / static_cast<double>(steps));
  }

  const double total = sum_of_weights(rows);
  std::vector<double> offsets(steps + 1), variances(steps + 1);
  for (const auto& [row, weight] : rows) {
    const TruthRank rank(posterior, row);
    const double share = weight / total;
    for (std::size_t j = 1; j < steps; ++j) {
      const double offset = share * (rank.share_below(quantiles[j]) - quantiles[j]);
      offsets[j] += offset;
      variances[j] += offset * offset;
    }
  }

  Calibration result{.quantiles = quantiles};
  for (std::size_t j = 0; j <= steps; ++j) {
    const double error = std::sqrt(variances[j]);
    result.fractions.push_back({quantiles[j] + offsets[j], error});
    if (std::abs(offsets[j]) > result.distance.value) {
      result.distance = {std::abs(offsets[j]), error};
    }
  }
  // A Brownian bridge has a largest standard deviation of 1/2. Scaling to the measured one gives
  // the usual √N·distance without weights or ties, and allows for both. A curve that is the
  // diagonal but for rounding has no meaningful scale.
  if (result.distance.value > 1e-12) {
    const double widest = std::sqrt(*std::max_element(variances.begin(), variances.end()));
    result.p_value = kolmogorov_p_value(result.distance.value / (2 * widest));
  }
  return result;
}

std::optional<Estimate> crps(const RankedSamples& posterior, WeightedRows rows) {
  const auto kept = rankable_rows(posterior, rows, 2);
  if (!(sum_of_weights(kept) > 0)) return std::nullopt;
  std::vector<double> scores(posterior.truth().size());
  for (const auto& event : kept) {
    const auto samples = posterior.samples(event.row);
    const auto count = static_cast<double>(samples.size());
    // For sorted samples, Σ_{j<k} (x_k − x_j) = Σ_k (2k + 1 − K) x_k.
    double distance = 0, spread = 0, factor = 1 - count;
    for (const double sample : samples) {
      const double residual = sample - posterior.truth()[event.row];
      distance += std::abs(residual);
      spread += factor * residual;
      factor += 2;
    }
    scores[event.row] = (distance - spread / (count - 1)) / count;
  }
  const Estimate mean = weighted_mean(scores, kept);
  return std::isfinite(mean.error) ? std::optional(mean) : std::nullopt;
}

}  // namespace unsmear
