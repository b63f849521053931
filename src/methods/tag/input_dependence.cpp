#include "unsmear/tag/input_dependence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Keeps the width of an input that earlier ones determine above 0.
constexpr double min_width = 0.03;
constexpr int backfitting_rounds = 3;

double or_zero(double value) { return std::isnan(value) ? 0 : value; }

bool is_varied(std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  return high - low > 1e-5;
}

bool is_complete(const InputColumn& input) {
  return std::ranges::none_of(input.values, [](double value) { return std::isnan(value); });
}

/// Returns Σ slope × input, with the slopes scaled to the length 1. It is empty if all are 0.
std::vector<double> sum_along_slopes(std::span<const InputColumn> inputs) {
  double squares = 0;
  for (const auto& input : inputs) squares += input.slope * input.slope;
  if (!(squares > 0)) return {};
  std::vector<double> sum(inputs.front().values.size());
  for (const auto& input : inputs) {
    const double factor = input.slope / std::sqrt(squares);
    for (std::size_t event = 0; event < sum.size(); ++event)
      sum[event] += factor * input.values[event];
  }
  return sum;
}

}  // namespace

double InputDependence::Discrete::contrast(std::size_t k, std::size_t event,
                                           std::size_t donor) const {
  if (categories[event] < k) return 0;
  return (categories[event] == k ? 1 : 0) - hazards[k][donor];
}

std::vector<double> InputDependence::Discrete::probabilities(std::size_t donor) const {
  std::vector<double> shares;
  double rest = 1;
  for (const auto& hazard : hazards) {
    shares.push_back(rest * hazard[donor]);
    rest *= 1 - hazard[donor];
  }
  shares.push_back(rest);
  return shares;
}

InputDependence::InputDependence(const SmoothRegression& regression,
                                 std::vector<InputColumn> inputs)
    : regression_(regression) {
  const auto continuous = std::ranges::stable_partition(inputs, &InputColumn::is_discrete);
  discrete_.resize(inputs.size() - continuous.size());
  parallel_for(discrete_.size(),
               [&](std::size_t d) { discrete_[d] = fit_discrete(inputs[d].values); });
  for (const auto& input : discrete_) contrasts_ += input.hazards.size();
  std::ranges::stable_partition(continuous, is_complete);
  fit_chain(continuous);
  if (continuous.size() > 1 &&
      std::ranges::any_of(continuous_, [&](const auto& input) { return has_heavy_tails(input); })) {
    follows_correlations_ = false;
    fit_chain(continuous);
  }
  const auto changes = [&](const DenseMatrix& coefficients) {
    return is_varied(regression_.values(coefficients));
  };
  for (const auto& input : discrete_) varies_ |= std::ranges::any_of(input.hazards, is_varied);
  varies_ = varies_ || std::ranges::any_of(continuous_, [&](const Continuous& input) {
              return changes(input.mean) || changes(input.log_width) ||
                     std::ranges::any_of(input.slopes, changes);
            });
}

// The test is the kurtosis, which is 3 for a normal ε. An input that earlier ones determine has no
// ε to speak of.
bool InputDependence::has_heavy_tails(const Continuous& input) const {
  constexpr double max_kurtosis = 4.5;
  const auto& weights = regression_.weights();
  const auto evened = evened_over_categories(input.noise, DenseMatrix(input.mean.rows, 1));
  double total = 0, own_squares = 0, squares = 0, fourth_powers = 0;
  for (std::size_t e = 0; e < evened.size(); ++e) {
    if (std::isnan(evened[e])) continue;
    total += weights[e];
    own_squares += weights[e] * std::pow(input.noise[e], 2);
    squares += weights[e] * std::pow(evened[e], 2);
    fourth_powers += weights[e] * std::pow(evened[e], 4);
  }
  return own_squares > total / 2 && fourth_powers * total > max_kurtosis * squares * squares;
}

// The chain is a Gram-Schmidt orthogonalisation at every m, so each slope is a fit of its own.
void InputDependence::fit_chain(std::span<const InputColumn> inputs) {
  continuous_.clear();
  // It starts with the direction in which the logit rises. So the same events make up the logit's
  // tail at every m, and their fluctuation is no sculpting. Inputs with sentinels end it.
  const auto complete = inputs.first(std::ranges::count_if(inputs, is_complete));
  if (follows_correlations_ && complete.size() > 1) {
    if (auto sum = sum_along_slopes(complete); !sum.empty())
      continuous_.push_back({std::nullopt, std::move(sum)});
  }
  for (const auto& input : inputs) continuous_.push_back({input.column, input.values});
  parallel_for(continuous_.size(), [&](std::size_t j) {
    auto& input = continuous_[j];
    Thresholds thresholds;
    input.mean = regression_.without_missing(input.noise).fit_mean(input.noise, thresholds);
    input.noise = minus(std::move(input.noise), regression_.values(input.mean));
    input.slopes.assign(contrasts_ + j, DenseMatrix(input.mean.rows, 1));
  });
  take_out_discrete();
  for (std::size_t j = 0; j < continuous_.size(); ++j) {
    take_out_width(continuous_[j]);
    if (follows_correlations_) take_out(continuous_[j].noise, contrasts_ + j, j + 1);
  }
}

InputDependence::Discrete InputDependence::fit_discrete(std::span<const double> values) const {
  const auto distinct = distinct_numbers({values.begin(), values.end()});
  Discrete input;
  for (const double value : values) {
    input.categories.push_back(
        static_cast<std::uint8_t>(std::ranges::lower_bound(distinct, value) - distinct.begin()));
  }
  std::vector<double> outcomes(values.size());
  for (std::size_t k = 0; k + 1 < distinct.size(); ++k) {
    std::ranges::transform(input.categories, outcomes.begin(), [&](std::size_t own) -> double {
      if (own < k) return NAN;
      return own == k ? 1 : 0;
    });
    input.hazards.push_back(regression_.without_missing(outcomes).fit_probabilities(outcomes));
  }
  return input;
}

// The contrasts of one input are uncorrelated. Those of several are not, and take backfitting.
void InputDependence::take_out_discrete() {
  std::vector<double> contrasts(regression_.weights().size());
  for (int round = 0; round < (discrete_.size() > 1 ? backfitting_rounds : 1); ++round) {
    std::size_t index = 0;
    for (const auto& input : discrete_) {
      for (std::size_t k = 0; k < input.hazards.size(); ++k) {
        for (std::size_t e = 0; e < contrasts.size(); ++e) contrasts[e] = input.contrast(k, e, e);
        take_out(contrasts, index++, 0);
      }
    }
  }
}

/// Divides the noise by a width for each category of each discrete input, beyond the `log_width`.
std::vector<double> InputDependence::evened_over_categories(std::vector<double> noise,
                                                            const DenseMatrix& log_width) const {
  const auto& weights = regression_.weights();
  const auto log_widths = regression_.values(log_width);
  for (const auto& input : discrete_) {
    // One event of the width 1 keeps a rare or empty category's finite.
    std::vector<double> squares(input.hazards.size() + 1, 1), sums(squares);
    for (std::size_t e = 0; e < noise.size(); ++e) {
      if (std::isnan(noise[e])) continue;
      squares[input.categories[e]] +=
          weights[e] * (noise[e] * noise[e] + min_width * min_width) * std::exp(-2 * log_widths[e]);
      sums[input.categories[e]] += weights[e];
    }
    for (std::size_t e = 0; e < noise.size(); ++e) {
      noise[e] *= std::sqrt(sums[input.categories[e]] / squares[input.categories[e]]);
    }
  }
  return noise;
}

// A width that differs between categories must not pass for one that depends on m, since the
// weights bring that change about already.
void InputDependence::take_out_width(Continuous& input) const {
  const auto regression = regression_.without_missing(input.noise);
  input.log_width = DenseMatrix(input.mean.rows, 1);
  for (int round = 0; round < (discrete_.empty() ? 1 : backfitting_rounds); ++round) {
    Thresholds thresholds;
    input.log_width = regression.fit_log_width(evened_over_categories(input.noise, input.log_width),
                                               min_width, thresholds);
  }
  for (std::size_t event = 0; event < input.noise.size(); ++event) {
    input.noise[event] *= std::exp(-regression.value(input.log_width, event));
  }
}

// The least squares of y − slope × q are those of y / q − slope with the weights q².
void InputDependence::take_out(std::vector<double> covariate, std::size_t index,
                               std::size_t first) {
  std::ranges::transform(covariate, covariate.begin(), or_zero);
  const auto weighted = regression_.reweighted(times(covariate, covariate));
  parallel_for(continuous_.size() - first, [&](std::size_t j) {
    auto& input = continuous_[first + j];
    std::vector<double> ratios(covariate.size());
    std::ranges::transform(input.noise, covariate, ratios.begin(), std::divides());
    Thresholds thresholds;
    const auto slope = weighted.without_missing(input.noise).fit_mean(ratios, thresholds);
    input.slopes[index] += slope;
    input.noise = minus(std::move(input.noise), times(weighted.values(slope), covariate));
  });
}

void InputDependence::move(WeightedRows events, std::size_t donor, std::span<float> rows) const {
  const std::size_t count = contrasts_ + continuous_.size();
  // The chain's factors at the donor's m, with a column for each continuous input.
  DenseMatrix factors(count, continuous_.size());
  std::vector<double> means(continuous_.size());
  for (std::size_t j = 0; j < continuous_.size(); ++j) {
    const auto& input = continuous_[j];
    for (std::size_t k = 0; k < input.slopes.size(); ++k) {
      factors(k, j) = regression_.value(input.slopes[k], donor);
    }
    factors(input.slopes.size(), j) = std::exp(regression_.value(input.log_width, donor));
    means[j] = regression_.value(input.mean, donor);
  }
  DenseMatrix covariates(events.size(), count);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const std::size_t event = events[i].row;
    std::size_t k = 0;
    for (const auto& input : discrete_) {
      for (std::size_t own = 0; own < input.hazards.size(); ++own)
        covariates(i, k++) = input.contrast(own, event, donor);
    }
    for (const auto& input : continuous_) covariates(i, k++) = or_zero(input.noise[event]);
  }
  const auto moved = product(covariates, factors);
  const std::size_t width = rows.size() / events.size();
  for (std::size_t i = 0; i < events.size(); ++i) {
    for (std::size_t j = 0; j < continuous_.size(); ++j) {
      const auto& input = continuous_[j];
      if (!input.column || std::isnan(input.noise[events[i].row])) continue;
      rows[i * width + *input.column] = static_cast<float>(means[j] + moved(i, j));
    }
  }
}

// Iterative proportional fitting. It keeps the inputs' associations, such as two sentinels that
// always come together, which a product of their probability ratios would count twice.
std::vector<double> InputDependence::weights_at(WeightedRows events, std::size_t donor) const {
  constexpr int max_rounds = 30;
  constexpr double precision = 0.003;
  std::vector<double> weights(events.size());
  std::ranges::transform(events, weights.begin(), &WeightedRow::weight);
  for (int round = 0; round < max_rounds; ++round) {
    double largest_change = 0;
    for (const auto& input : discrete_) {
      auto factors = input.probabilities(donor);
      std::vector<double> sums(factors.size());
      for (std::size_t i = 0; i < events.size(); ++i) {
        sums[input.categories[events[i].row]] += weights[i];
      }
      for (std::size_t k = 0; k < sums.size(); ++k) {
        if (sums[k] == 0) continue;
        factors[k] /= sums[k];
        largest_change = std::max(largest_change, std::abs(factors[k] - 1));
      }
      for (std::size_t i = 0; i < events.size(); ++i) {
        weights[i] *= factors[input.categories[events[i].row]];
      }
    }
    if (largest_change < precision) break;
  }
  return weights;
}

}  // namespace unsmear
