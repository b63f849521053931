#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "unsmear/tag/smooth_terms.hpp"

namespace unsmear {

/// For each group of terms, by how much it must raise the log evidence to enter a fit. Empty ones
/// start so high that noise seldom gets in. A fit drops those of a variable to 0 once it plainly
/// matters, since its weaker effects are then likely to be real too. Fits may share them.
using Thresholds = std::vector<double>;

/// Fits the parameters of a likelihood as functions of the events' conditions. They vary only as
/// far as the events show that they do: each is a sum of `SmoothTerms` under a `SparsePrior`.
class SmoothRegression {
 public:
  /// Returns an event's log likelihood, and writes its derivatives by the parameters to `scores`.
  /// It is not called for an event of weight 0.
  using Likelihood = std::function<double(std::size_t event, std::span<const double> parameters,
                                          std::span<double> scores)>;

  /// `conditions` and `maps` are as for `splines_over` and `SmoothTerms`. In every region, the
  /// `weights` add up to about the effective number of events. None is negative.
  SmoothRegression(std::span<const float> conditions, std::span<const QuantileMap> maps,
                   std::vector<double> weights);

  /// Returns a copy with each event's weight times its factor, which is not negative.
  [[nodiscard]] SmoothRegression reweighted(std::span<const double> factors) const;
  /// Returns a copy with the weight 0 for each event whose value is NaN.
  [[nodiscard]] SmoothRegression without_missing(std::span<const double> values) const;

  [[nodiscard]] const LinearSplines& splines() const;
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  /// Returns the coefficients, with a row for each spline and a column for each parameter.
  ///
  /// The parameters are 0 at the start. Each column of `modes` is a way in which they change
  /// together and has a prior of its own. An event's Fisher information on the modes must be close
  /// to the identity, for that stands in for the Hessian.
  [[nodiscard]] DenseMatrix fit(const Likelihood& likelihood, const DenseMatrix& modes,
                                Thresholds& thresholds) const;

  // These three fit one number of each event. They do not read those of events with the weight 0.

  /// Returns the coefficients of the mean, by least squares.
  [[nodiscard]] DenseMatrix fit_mean(std::span<const double> y, Thresholds& thresholds) const;
  /// Returns those of log √(⟨y²⟩ + min_width²), by a normal likelihood. The root must not be 0.
  [[nodiscard]] DenseMatrix fit_log_width(std::span<const double> y, double min_width,
                                          Thresholds& thresholds) const;
  /// Returns each event's probability of the outcome 1 and not 0, by logistic regression.
  [[nodiscard]] std::vector<double> fit_probabilities(std::span<const double> outcomes) const;

  /// Returns a fitted parameter at an event's conditions.
  [[nodiscard]] double value(const DenseMatrix& coefficients, std::size_t event,
                             std::size_t parameter = 0) const;
  /// Returns the first parameter at each event's conditions.
  [[nodiscard]] std::vector<double> values(const DenseMatrix& coefficients) const;

 private:
  struct Design;
  struct State;

  [[nodiscard]] State state_at(DenseMatrix amplitudes, const Likelihood& likelihood,
                               const DenseMatrix& modes) const;

  std::shared_ptr<const Design> design_;
  std::vector<double> weights_;
  DenseMatrix gram_;  ///< Σ weight × term × term over the events.
};

}  // namespace unsmear
