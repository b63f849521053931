#include "unsmear/tag/smooth_fits.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

DenseMatrix single_mode(double information) {
  DenseMatrix mode(1, 1);
  mode(0, 0) = 1 / std::sqrt(information);
  return mode;
}

/// Of `term(event)`. It is 0 where no event has a weight.
double weighted_mean_of(const SmoothRegression& regression, const auto& term) {
  const auto& weights = regression.weights();
  double sum = 0;
  for (std::size_t event = 0; event < weights.size(); ++event) {
    if (weights[event] > 0) sum += weights[event] * term(event);
  }
  return sum == 0 ? 0 : sum / sum_of(weights);
}

}  // namespace

DenseMatrix fit_mean(const SmoothRegression& regression, std::span<const double> y,
                     std::vector<double>& thresholds) {
  return regression.fit(
      [&](std::size_t event, std::span<const double> mean, std::span<double> scores) {
        scores[0] = y[event] - mean[0];
        return -scores[0] * scores[0] / 2;
      },
      single_mode(1), thresholds);
}

DenseMatrix fit_log_width(const SmoothRegression& regression, std::span<const double> y,
                          double floor, std::vector<double>& thresholds) {
  const auto square = [&](std::size_t event) { return y[event] * y[event] + floor * floor; };
  const double overall = weighted_mean_of(regression, square);
  auto coefficients = regression.fit(
      [&](std::size_t event, std::span<const double> log_width, std::span<double> scores) {
        const double ratio = square(event) / overall * std::exp(-2 * log_width[0]);
        scores[0] = ratio - 1;
        return -ratio / 2 - log_width[0];
      },
      single_mode(2), thresholds);
  // The splines of one variable add up to 1.
  for (std::size_t k = 0; k < regression.splines().knots(0).size(); ++k) {
    coefficients(k, 0) += std::log(overall) / 2;
  }
  return coefficients;
}

// Iteratively reweighted least squares, since an event's information p (1 − p) is far from even.
// Where an outcome is much commoner than overall, a full step would overshoot by far.
std::vector<double> fit_probabilities(const SmoothRegression& regression,
                                      std::span<const double> outcomes) {
  constexpr int max_rounds = 10;
  constexpr double max_step = 1.5, min_step = 0.05, max_logit = 12;
  const auto bounded = [&](double logit) { return std::clamp(logit, -max_logit, max_logit); };
  const auto probability = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  const double share = weighted_mean_of(regression, [&](auto event) { return outcomes[event]; });
  const double overall = bounded(std::log(share) - std::log(std::max(1 - share, 0.0)));
  std::vector<double> logits(outcomes.size(), overall), information(logits), aims(logits);
  for (int round = 0; round < max_rounds; ++round) {
    for (std::size_t event = 0; event < logits.size(); ++event) {
      const double p = probability(logits[event]);
      information[event] = p * (1 - p);
      aims[event] = logits[event] - overall + (outcomes[event] - p) / information[event];
    }
    auto thresholds = regression.strict_thresholds();
    const auto fitted =
        regression.values(fit_mean(regression.reweighted(information), aims, thresholds));
    double largest = 0;
    for (std::size_t event = 0; event < logits.size(); ++event) {
      const double step = bounded(overall + fitted[event]) - logits[event];
      logits[event] += std::clamp(step, -max_step, max_step);
      largest = std::max(largest, std::abs(step));
    }
    if (largest < min_step) break;
  }
  std::ranges::transform(logits, logits.begin(), probability);
  return logits;
}

}  // namespace unsmear
