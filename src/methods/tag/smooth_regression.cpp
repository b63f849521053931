#include "unsmear/tag/smooth_regression.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/sparse_prior.hpp"

namespace unsmear {
namespace {

constexpr int max_iterations = 12, adapting_iterations = 4, max_halvings = 6;
/// A step that gains less log likelihood moves the parameters by less than their errors.
constexpr double min_gain = 0.3;
/// Noise gives under one group in a thousand the first, and never the second.
constexpr double strict_log_evidence = 5, plain_log_evidence = 20;
/// Keeps the precision finite where the conditions determine the fitted number.
constexpr double min_dispersion = 1e-4;

DenseMatrix single_mode(double information) {
  DenseMatrix mode(1, 1);
  mode(0, 0) = 1 / std::sqrt(information);
  return mode;
}

/// Returns the weighted mean of `term(event)`, or 0 where no event has a weight.
double weighted_mean_of(std::span<const double> weights, const auto& term) {
  double sum = 0;
  for (std::size_t event = 0; event < weights.size(); ++event) {
    if (weights[event] > 0) sum += weights[event] * term(event);
  }
  return sum == 0 ? 0 : sum / sum_of(weights);
}

}  // namespace

/// Holds all that does not depend on the weights.
struct SmoothRegression::Design {
  Design(std::span<const float> conditions, std::span<const QuantileMap> maps, std::size_t events)
      : splines(splines_over(conditions, conditions.size() / events)),
        terms(splines, maps),
        entries(splines.at(conditions)),
        entries_per_event(splines.entries_per_point()) {}

  [[nodiscard]] std::span<const LinearSplines::Entry> entries_of(std::size_t event) const {
    return std::span(entries).subspan(event * entries_per_event, entries_per_event);
  }

  /// Returns Σ weight × term × term over the events.
  [[nodiscard]] DenseMatrix gram(std::span<const double> weights) const {
    DenseMatrix overlaps(splines.size(), splines.size());
    for (std::size_t event = 0; event < weights.size(); ++event) {
      for (const auto a : entries_of(event)) {
        for (const auto b : entries_of(event)) {
          overlaps(a.index, b.index) += weights[event] * a.value * b.value;
        }
      }
    }
    return product(product(terms.values, overlaps), transposed(terms.values));
  }

  LinearSplines splines;
  SmoothTerms terms;
  std::vector<LinearSplines::Entry> entries;
  std::size_t entries_per_event;
};

struct SmoothRegression::State {
  DenseMatrix amplitudes;    ///< A row for each mode, and a column for each term.
  DenseMatrix coefficients;  ///< As `fit` returns them.
  double log_likelihood = 0;
  DenseMatrix gradient;  ///< The log likelihood's derivatives by the amplitudes.
  /// For each mode, the variance of the weighted scores over that which the likelihood implies.
  std::vector<double> dispersions;
};

SmoothRegression::SmoothRegression(std::span<const float> conditions,
                                   std::span<const QuantileMap> maps, std::vector<double> weights)
    : design_(std::make_shared<Design>(conditions, maps, weights.size())),
      weights_(std::move(weights)),
      gram_(design_->gram(weights_)) {}

SmoothRegression SmoothRegression::reweighted(std::span<const double> factors) const {
  SmoothRegression result = *this;
  result.weights_ = times(weights_, factors);
  result.gram_ = design_->gram(result.weights_);
  return result;
}

SmoothRegression SmoothRegression::without_missing(std::span<const double> values) const {
  std::vector<double> factors(values.size());
  std::ranges::transform(values, factors.begin(), [](double y) { return std::isnan(y) ? 0 : 1; });
  return std::ranges::count(factors, 0) == 0 ? *this : reweighted(factors);
}

const LinearSplines& SmoothRegression::splines() const { return design_->splines; }

double SmoothRegression::value(const DenseMatrix& coefficients, std::size_t event,
                               std::size_t parameter) const {
  double sum = 0;
  for (const auto [index, value] : design_->entries_of(event)) {
    sum += value * coefficients(index, parameter);
  }
  return sum;
}

std::vector<double> SmoothRegression::values(const DenseMatrix& coefficients) const {
  std::vector<double> all(weights_.size());
  for (std::size_t event = 0; event < all.size(); ++event) all[event] = value(coefficients, event);
  return all;
}

SmoothRegression::State SmoothRegression::state_at(DenseMatrix amplitudes,
                                                   const Likelihood& likelihood,
                                                   const DenseMatrix& modes) const {
  const std::size_t count = modes.rows;
  const DenseMatrix& terms = design_->terms.values;
  State state{.amplitudes = std::move(amplitudes)};
  state.coefficients = transposed(product(product(modes, state.amplitudes), terms));
  // The squares are folded into a triangle, which gives the same quadratic form.
  DenseMatrix sums(terms.columns, count), squares(count, count);
  std::vector<double> parameters(count), scores(count);
  for (std::size_t event = 0; event < weights_.size(); ++event) {
    if (weights_[event] == 0) continue;
    for (std::size_t p = 0; p < count; ++p) parameters[p] = value(state.coefficients, event, p);
    state.log_likelihood += weights_[event] * likelihood(event, parameters, scores);
    const auto entries = design_->entries_of(event);
    for (std::size_t p = 0; p < count; ++p) {
      const double score = scores[p] *= weights_[event];
      if (score == 0) continue;
      for (const auto [index, value] : entries) sums(index, p) += value * score;
      squares(p, p) += score * score;
      for (std::size_t q = 0; q < p; ++q) squares(p, q) += 2 * score * scores[q];
    }
  }
  state.gradient = transposed(product(terms, product(sums, modes)));
  const auto variances = product(transposed(modes), product(squares, modes));
  const double total = sum_of(weights_);
  for (std::size_t mode = 0; mode < modes.columns; ++mode) {
    state.dispersions.push_back(
        std::max(total > 0 ? variances(mode, mode) / total : 1, min_dispersion));
  }
  return state;
}

// Fisher scoring. Dividing a mode's information by its dispersion keeps the evidence right where
// the events are weighted, or where their distribution is not that of the likelihood.
DenseMatrix SmoothRegression::fit(const Likelihood& likelihood, const DenseMatrix& modes,
                                  Thresholds& thresholds) const {
  thresholds.resize(design_->terms.groups.size(), strict_log_evidence);
  std::vector priors(modes.columns, SparsePrior(design_->terms.groups));
  State state = state_at({modes.columns, gram_.rows}, likelihood, modes);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    DenseMatrix aim = state.amplitudes, allowed = state.amplitudes;
    double promised_gain = 0;
    for (std::size_t mode = 0; mode < modes.columns; ++mode) {
      const auto now = state.amplitudes.row(mode);
      auto precision = gram_;
      auto linear = plus(product(gram_, now), state.gradient.row(mode));
      for (double& value : precision.values) value /= state.dispersions[mode];
      for (double& value : linear) value /= state.dispersions[mode];
      if (iteration < adapting_iterations) {
        const auto gains = priors[mode].adapt(precision, linear, thresholds);
        for (const auto& own : design_->terms.groups_of) {
          if (std::ranges::none_of(own, [&](auto g) { return gains[g] > plain_log_evidence; }))
            continue;
          for (const auto g : own) thresholds[g] = 0;
        }
        priors[mode].zero_dropped({&allowed(mode, 0), allowed.columns});
      }
      const auto mean = priors[mode].posterior_mean(precision, linear);
      const auto step = minus(mean, now);
      promised_gain += dot(step, product(precision, step)) / 2;
      std::ranges::copy(mean, &aim(mode, 0));
    }
    if (promised_gain < min_gain) break;
    const auto objective = [&, dispersions = state.dispersions](const State& own) {
      double sum = own.log_likelihood;
      for (std::size_t mode = 0; mode < modes.columns; ++mode) {
        sum += dispersions[mode] * priors[mode].log_density(own.amplitudes.row(mode));
      }
      return sum;
    };
    // The line search needs a start that the priors allow.
    if (allowed.values != state.amplitudes.values) state = state_at(allowed, likelihood, modes);
    for (int halvings = 0;; ++halvings) {
      if (halvings == max_halvings) return state.coefficients;
      State next = state_at(aim, likelihood, modes);
      if (objective(next) > objective(state)) {
        state = std::move(next);
        break;
      }
      aim += state.amplitudes;
      for (double& value : aim.values) value /= 2;
    }
  }
  return state.coefficients;
}

DenseMatrix SmoothRegression::fit_mean(std::span<const double> y, Thresholds& thresholds) const {
  return fit(
      [&](std::size_t event, std::span<const double> mean, std::span<double> scores) {
        scores[0] = y[event] - mean[0];
        return -scores[0] * scores[0] / 2;
      },
      single_mode(1), thresholds);
}

DenseMatrix SmoothRegression::fit_log_width(std::span<const double> y, double min_width,
                                            Thresholds& thresholds) const {
  const auto square = [&](std::size_t event) {
    return y[event] * y[event] + min_width * min_width;
  };
  const double overall = weighted_mean_of(weights_, square);
  auto coefficients = fit(
      [&](std::size_t event, std::span<const double> log_width, std::span<double> scores) {
        const double ratio = square(event) / overall * std::exp(-2 * log_width[0]);
        scores[0] = ratio - 1;
        return -ratio / 2 - log_width[0];
      },
      single_mode(2), thresholds);
  // The splines of one variable add up to 1.
  for (std::size_t k = 0; k < splines().knots(0).size(); ++k) {
    coefficients(k, 0) += std::log(overall) / 2;
  }
  return coefficients;
}

// Iteratively reweighted least squares, since an event's information p (1 − p) is far from even.
// Where an outcome is much commoner than overall, a full step would overshoot by far.
std::vector<double> SmoothRegression::fit_probabilities(std::span<const double> outcomes) const {
  constexpr int max_rounds = 10;
  constexpr double max_step = 1.5, min_step = 0.05, max_logit = 12;
  const auto bounded = [&](double logit) { return std::clamp(logit, -max_logit, max_logit); };
  const auto probability = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  const double share = weighted_mean_of(weights_, [&](auto event) { return outcomes[event]; });
  const double overall = bounded(std::log(share) - std::log(std::max(1 - share, 0.0)));
  std::vector<double> logits(outcomes.size(), overall), information(logits), aims(logits);
  for (int round = 0; round < max_rounds; ++round) {
    for (std::size_t event = 0; event < logits.size(); ++event) {
      const double p = probability(logits[event]);
      information[event] = p * (1 - p);
      aims[event] = logits[event] - overall + (outcomes[event] - p) / information[event];
    }
    Thresholds thresholds;
    const auto fitted = values(reweighted(information).fit_mean(aims, thresholds));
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
