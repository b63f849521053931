#include "unsmear/tag/lambda_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace unsmear {
namespace {

constexpr int max_trials = 5;
/// Closer values than this factor differ by less than two trainings do.
constexpr double resolution = 1.3;
constexpr double aim = 0.75;

/// The sculpting of a good tagger is noise around 0, and has no logarithm.
double log_sculpting(const LambdaTrial& trial) { return std::log(std::max(trial.sculpting, 0.3)); }

bool is_better(const LambdaTrial& a, const LambdaTrial& b) {
  return a.sculpting <= 1 && b.sculpting <= 1 ? a.efficiency < b.efficiency
                                              : a.sculpting < b.sculpting;
}

}  // namespace

double rounded_lambda(double lambda) {
  const double digits = std::floor(std::log10(lambda)) - 1, unit = std::pow(10, std::abs(digits));
  return digits < 0 ? std::round(lambda * unit) / unit : std::round(lambda / unit) * unit;
}

LambdaTrial search_lambda(double first, const std::function<LambdaTrial(double)>& train) {
  LambdaTrial best = train(0);
  if (best.sculpting <= 1) return best;
  std::optional<LambdaTrial> weak, strong;
  double lambda = first;
  for (int i = 0; i < max_trials; ++i) {
    const LambdaTrial trial = train(rounded_lambda(lambda));
    if (is_better(trial, best)) best = trial;
    (trial.sculpting <= 1 ? strong : weak) = trial;
    if (trial.sculpting <= 1 && trial.sculpting >= 0.5) break;
    if (!strong) {
      // Near its end, sculpting falls about as 1 / λ.
      lambda = trial.lambda * std::clamp(trial.sculpting / aim, 1.5, 5.0);
    } else if (!weak) {
      lambda = trial.lambda / 3;
    } else {
      if (strong->lambda < resolution * weak->lambda) break;
      const double share =
          (log_sculpting(*weak) - std::log(aim)) / (log_sculpting(*weak) - log_sculpting(*strong));
      lambda = weak->lambda * std::pow(strong->lambda / weak->lambda, std::clamp(share, 0.3, 0.7));
    }
  }
  return best;
}

}  // namespace unsmear
