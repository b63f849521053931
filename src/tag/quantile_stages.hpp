#pragma once

#include <optional>
#include <vector>

#include "unsmear/learn/named_fits.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/tag/labelled_events.hpp"

namespace unsmear {

/// The flows that the quantile method learns from the background, before and after its classifier.
///
/// A tight cut leaves a few dozen background events, which cannot show how it should move with the
/// protected variables. So the inputs' trends are taken out first, which the bulk shows well. The
/// cut then follows from the whole background with its protected values shuffled, and only a small
/// last step is left to the events as they are.
class QuantileStages {
 public:
  /// All arguments must outlive it. No weight may be negative.
  QuantileStages(const Analysis& analysis, const LabelledEvents& events, const TaggerInputs& inputs,
                 NamedFits& fits);

  /// None where no input is continuous. Adds its training to `records`.
  std::optional<InputResiduals> residuals(std::vector<TrainingRecord>& records);

  /// For the content's classifier and residuals.
  void add_correction(TaggerContent& content);

 private:
  [[nodiscard]] std::vector<std::size_t> continuous_places() const;
  [[nodiscard]] std::vector<std::array<float, 2>> signal_limits() const;
  Flow shuffled_flow(TaggerContent& content, const QuantileMap& map, std::span<const float> seen);

  const Analysis& analysis_;
  const LabelledEvents& events_;
  const TaggerInputs& inputs_;
  NamedFits& fits_;
  std::vector<std::size_t> protected_;
  LabelledEvents background_;
  std::vector<double> attention_;  ///< The background's weights in the flows' trainings.
};

}  // namespace unsmear
