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

}  // namespace

struct SmoothRegression::State {
  DenseMatrix amplitudes;    ///< A row for each mode, and a column for each term.
  DenseMatrix coefficients;  ///< As `fit` returns them.
  double log_likelihood = 0;
  DenseMatrix gradient;  ///< By the amplitudes.
  /// For each mode, the variance of the weighted scores over that which the likelihood implies.
  std::vector<double> dispersions;
};

SmoothRegression::SmoothRegression(std::span<const float> conditions,
                                   std::span<const QuantileMap> maps, std::vector<double> weights)
    : weights_(std::move(weights)),
      splines_(splines_over(conditions, conditions.size() / weights_.size())),
      terms_(splines_, maps),
      entries_(splines_.at(conditions)) {
  DenseMatrix overlaps(splines_.size(), splines_.size());
  for (std::size_t event = 0; event < weights_.size(); ++event) {
    for (const auto a : entries_of(event)) {
      for (const auto b : entries_of(event)) {
        overlaps(a.index, b.index) += weights_[event] * a.value * b.value;
      }
    }
  }
  gram_ = product(product(terms_.values, overlaps), transposed(terms_.values));
}

std::span<const LinearSplines::Entry> SmoothRegression::entries_of(std::size_t event) const {
  const std::size_t count = splines_.entries_per_point();
  return std::span(entries_).subspan(event * count, count);
}

void SmoothRegression::evaluate(const DenseMatrix& coefficients, std::size_t event,
                                std::span<double> parameters) const {
  const auto entries = entries_of(event);
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    double sum = 0;
    for (const auto [index, value] : entries) sum += value * coefficients(index, p);
    parameters[p] = sum;
  }
}

SmoothRegression::State SmoothRegression::state_at(DenseMatrix amplitudes,
                                                   const Likelihood& likelihood,
                                                   const DenseMatrix& modes) const {
  const std::size_t count = modes.rows;
  State state{.amplitudes = std::move(amplitudes)};
  state.coefficients = transposed(product(product(modes, state.amplitudes), terms_.values));
  // The squares are folded into a triangle, which gives the same quadratic form.
  DenseMatrix sums(splines_.size(), count), squares(count, count);
  std::vector<double> parameters(count), scores(count);
  for (std::size_t event = 0; event < weights_.size(); ++event) {
    evaluate(state.coefficients, event, parameters);
    state.log_likelihood += weights_[event] * likelihood(event, parameters, scores);
    const auto entries = entries_of(event);
    for (std::size_t p = 0; p < count; ++p) {
      const double score = scores[p] *= weights_[event];
      if (score == 0) continue;
      for (const auto [index, value] : entries) sums(index, p) += value * score;
      squares(p, p) += score * score;
      for (std::size_t q = 0; q < p; ++q) squares(p, q) += 2 * score * scores[q];
    }
  }
  state.gradient = transposed(product(terms_.values, product(sums, modes)));
  const auto variances = product(transposed(modes), product(squares, modes));
  const double total = sum_of(weights_);
  for (std::size_t mode = 0; mode < modes.columns; ++mode) {
    state.dispersions.push_back(std::max(variances(mode, mode) / total, 1e-4));
  }
  return state;
}

std::vector<double> SmoothRegression::strict_thresholds() const {
  std::vector thresholds(terms_.groups.size(), strict_log_evidence);
  return thresholds;
}

void SmoothRegression::lower(std::span<double> thresholds, std::span<const double> gains) const {
  for (const auto& own : terms_.groups_of) {
    if (std::ranges::none_of(own, [&](auto g) { return gains[g] > plain_log_evidence; })) continue;
    for (const auto g : own) thresholds[g] = 0;
  }
}

// Fisher scoring. Dividing a mode's information by its dispersion keeps the evidence right where
// the events are weighted, or where their distribution is not that of the likelihood.
DenseMatrix SmoothRegression::fit(const Likelihood& likelihood, const DenseMatrix& modes,
                                  std::vector<double>& thresholds) const {
  std::vector priors(modes.columns, SparsePrior(terms_.groups));
  State state = state_at({modes.columns, gram_.rows}, likelihood, modes);
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    DenseMatrix aim = state.amplitudes;
    double promised_gain = 0;
    for (std::size_t mode = 0; mode < modes.columns; ++mode) {
      auto precision = gram_;
      auto linear = plus(product(gram_, state.amplitudes.row(mode)), state.gradient.row(mode));
      for (double& value : precision.values) value /= state.dispersions[mode];
      for (double& value : linear) value /= state.dispersions[mode];
      if (iteration < adapting_iterations) {
        lower(thresholds, priors[mode].adapt(precision, linear, thresholds));
      }
      const auto mean = priors[mode].posterior_mean(precision, linear);
      const auto step = minus(mean, state.amplitudes.row(mode));
      promised_gain += dot(step, product(precision, step)) / 2;
      std::ranges::copy(mean, &aim(mode, 0));
    }
    if (promised_gain < min_gain) break;
    const auto objective = [&](const State& own) {
      double sum = own.log_likelihood;
      for (std::size_t mode = 0; mode < modes.columns; ++mode) {
        sum += state.dispersions[mode] * priors[mode].log_density(own.amplitudes.row(mode));
      }
      return sum;
    };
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

}  // namespace unsmear
