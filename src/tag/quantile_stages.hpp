#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "unsmear/learn/named_fits.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/tag/input_dependence.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/tag/smooth_regression.hpp"

namespace unsmear {

/// The maps that the quantile method learns from the background, before and after its classifier.
///
/// A tight cut leaves a few dozen background events, which cannot show how it should move with the
/// protected variables. So the inputs' trends, rates and correlations are fitted first, which the
/// bulk shows well. The cut then follows from the whole background, moved to each protected value,
/// and only a small last step is left to the events as they are.
class QuantileStages {
 public:
  /// The references must outlive it. No weight may be negative.
  QuantileStages(const Analysis& analysis, const LabelledEvents& events, TaggerInputs inputs,
                 NamedFits& fits);

  /// The given ones, but those that get residuals are normal in the background alone.
  [[nodiscard]] const TaggerInputs& inputs() const { return inputs_; }

  /// None where no input is continuous.
  [[nodiscard]] std::optional<InputResiduals> residuals() const;

  /// For the content's classifier and residuals.
  void add_correction(TaggerContent& content);

 private:
  /// Of values for the background's events.
  [[nodiscard]] QuantileMap normal_map(std::span<const double> values) const;
  /// The background's numbers at a place, with NaN for a sentinel.
  [[nodiscard]] std::vector<double> real_column(std::size_t place) const;
  [[nodiscard]] std::vector<std::size_t> continuous_places() const;
  [[nodiscard]] std::vector<std::array<float, 2>> signal_limits() const;
  [[nodiscard]] std::vector<double> donor_weights() const;
  /// Of the classifier's inputs `seen`, those whose dependence on the protected variables is
  /// fitted. None without residuals.
  [[nodiscard]] std::vector<InputColumn> followed_inputs(const TaggerContent& content,
                                                         std::span<const float> seen) const;
  /// A correction's `map` and `shuffled` flow.
  std::pair<QuantileMap, std::optional<Flow>> first_steps(TaggerContent& content,
                                                          std::span<const float> seen,
                                                          const InputDependence& dependence);

  const Analysis& analysis_;
  const LabelledEvents& events_;
  TaggerInputs inputs_;
  NamedFits& fits_;
  std::vector<std::size_t> protected_;
  LabelledEvents background_;
  std::vector<float> conditions_;  ///< The background's protected values, as the maps take them.
  SmoothRegression regression_;
};

}  // namespace unsmear
