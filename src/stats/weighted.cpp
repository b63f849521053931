#include "unsmear/stats/weighted.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/effective_events.hpp"
namespace unsmear {

double sum_of_weights(WeightedRows rows) {
  double sum = 0;
  for (const auto& event : rows) sum += event.weight;
  return sum;
}

double effective_events(WeightedRows rows) {
  const double sum = sum_of_weights(rows);
  double squares = 0;
  for (const auto& event : rows) squares += event.weight * event.weight;
  const double events = effective_events(sum, squares);
  return sum > 0 && std::isfinite(events) ? events : 0;
}

std::vector<WeightedRow> defined_rows(std::span<const double> values, WeightedRows rows) {
  std::vector<WeightedRow> defined;
  for (const auto& event : rows) {
    if (std::isfinite(values[event.row])) defined.push_back(event);
  }
  return defined;
}

Estimate weighted_mean(std::span<const double> values, WeightedRows rows) {
  const double total = sum_of_weights(rows);
  double mean = 0;
  for (const auto& [row, weight] : rows) mean += weight / total * values[row];
  double variance = 0;
  for (const auto& [row, weight] : rows) {
    const double pull = weight / total * (values[row] - mean);
    variance += pull * pull;
  }
  return {mean, std::sqrt(variance)};
}

EmpiricalDistribution::EmpiricalDistribution(std::span<const double> values, WeightedRows rows,
                                             NegativeWeights negative) {
  std::vector<std::pair<double, double>> points;
  for (const auto& [row, weight] : rows) {
    if (std::isfinite(values[row]) && weight != 0) points.emplace_back(values[row], weight);
  }
  std::sort(points.begin(), points.end());
  double total = 0;
  for (const auto& [value, weight] : points) {
    if (values_.empty() || value != values_.back()) {
      values_.push_back(value);
      cumulative_.push_back(0);
    }
    total += negative == NegativeWeights::with_sign ? weight : std::abs(weight);
    cumulative_.back() = total;
  }
  double reached = 0;
  for (double& share : cumulative_)
    share = reached = std::max(reached, std::min(share / total, 1.0));
}

double EmpiricalDistribution::quantile(double share) const {
  if (empty()) return NAN;
  return values_[std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, share) -
                 cumulative_.begin()];
}

}  // namespace unsmear
