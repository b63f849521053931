#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/xsec/reweighting.hpp"

namespace unsmear {

/// Weights, with the variance that each event adds to their sum. That is w², or n w² beside the
/// weight n w where a replica holds the event n times.
struct Counts {
  Counts() = default;
  explicit Counts(std::vector<double> plain_weights);

  [[nodiscard]] double total() const;

  std::vector<double> weights;
  std::vector<double> variances;
};

/// Reco events in a fit.
struct SummarisedEvents {
  const std::vector<Places>* summaries;
  const Counts* counts;
};

/// What a reweighting is fitted to: observed = backgrounds + reweighted simulation.
struct RecoComparison {
  Indices sizes;  ///< The number of each summary's knots.
  std::vector<SummarisedEvents> observed;
  std::vector<SummarisedEvents> backgrounds;
  SummarisedEvents simulation;
  const TermPlaces* truth;  ///< Of the simulated events.
  /// False where the observed events are made from the predicted ones, and share their noise.
  bool is_independent = true;
};

/// Throws InputError unless the data exceed the background.
void require_signal(double observed, double background);

/// The sums of all summaries' hats: observed, and predicted from the simulation's own pairs of
/// truth and reco. `expected` always holds the simulated events' weights times `factors`, their
/// w(truth).
class RecoMoments {
 public:
  /// Throws InputError where the backgrounds leave no signal.
  RecoMoments(const Terms& terms, const RecoComparison& comparison);

  [[nodiscard]] std::size_t size() const { return offsets_.back(); }
  /// The observed events less the backgrounds.
  [[nodiscard]] double signal_events() const { return signal_events_; }
  [[nodiscard]] const std::vector<double>& signal() const { return signal_; }

  [[nodiscard]] std::vector<double> expected(std::vector<double> factors) const;
  [[nodiscard]] std::vector<double> predicted(std::span<const double> expected) const;

  /// Of signal − predicted, from the finite size of all samples. Only the lower triangle is filled.
  [[nodiscard]] DenseMatrix covariance(std::span<const double> factors) const;

  /// d predicted / d coefficient, with a column for each coefficient of these terms.
  [[nodiscard]] DenseMatrix derivatives(const Reweighting& reweighting,
                                        std::span<const double> expected,
                                        const Indices& terms) const;

  /// A predicted event's own fluctuation enters the residuals, but also the derivatives and the
  /// covariance. That rewards even weights, the more so the more sums there are. Minimising
  /// χ²(residuals − `shift`) − 2 `pull` · coefficients takes each event's part in this out again,
  /// as a jackknife would .
  struct OwnNoise {
    std::vector<double> shift;
    std::vector<double> pull;
  };
  [[nodiscard]] OwnNoise own_noise(const Reweighting& reweighting, std::span<const double> factors,
                                   const DenseMatrix& inverse_covariance) const;

 private:
  [[nodiscard]] std::vector<double> sums(const SummarisedEvents& events,
                                         std::span<const double> weights) const;
  [[nodiscard]] DenseMatrix products(const SummarisedEvents& events,
                                     std::span<const double> factors) const;

  [[nodiscard]] std::vector<double> variances(const Counts& counts,
                                              std::span<const double> factors) const;
  /// sᵀ `matrix` s, for each event's hats s.
  [[nodiscard]] std::vector<double> leverages(const SummarisedEvents& events,
                                              const DenseMatrix& matrix) const;

  const Terms& terms_;
  const RecoComparison& comparison_;
  Indices offsets_{0};
  double signal_events_ = 0;
  double data_weight_ = 1;  ///< Σ w² / Σ w of the observed events.
  std::vector<double> observed_, signal_;
  DenseMatrix background_covariance_;
};

}  // namespace unsmear
