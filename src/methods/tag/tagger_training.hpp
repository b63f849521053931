#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/tag/spectra.hpp"
#include "unsmear/train/named_fits.hpp"

namespace unsmear {

/// Returns a name such as "DisCo" or "mixture adversary".
std::string method_name(const TaggerSpec& tagger);

/// Trains taggers on one sample. Those with a network in common share its training.
class TaggerTraining {
 public:
  /// Throws InputError for events from which no tagger can be trusted.
  TaggerTraining(TaggerAnalysis analysis, Dataset events, FitOptions options);

  /// `tagger` protects and hides what the analysis does, by any method.
  TaggerParts train(const TaggerSpec& tagger);

 private:
  void make_weights_positive();

  TaggerParts classifier(const TaggerSpec& tagger, const TaggerInputs& inputs,
                         const std::optional<InputResiduals>& residuals = {});
  TaggerParts penalised(const TaggerSpec& tagger, double lambda);
  TaggerParts with_lambda_found(const TaggerSpec& tagger);
  [[nodiscard]] std::vector<float> penalty_targets(const TaggerSpec& tagger) const;

  [[nodiscard]] RankedScores ranked(const TaggerParts& parts) const;
  /// Applies the card's cut, or a looser one where too little background would show its shape.
  [[nodiscard]] CutResult measure(const RankedScores& scores) const;
  [[nodiscard]] const Monitor& monitor() const { return fits_.options().monitor; }

  TaggerAnalysis analysis_;
  Dataset events_;  ///< With weights of at least 0, and the same sum in both classes.
  std::vector<float> labels_;
  TaggerInputs inputs_;
  ProtectedSpectra spectra_;
  NamedFits fits_;
};

/// Trains a classifier on these inputs, or on their residuals.
using ClassifierTraining =
    std::function<TaggerParts(const TaggerInputs&, const std::optional<InputResiduals>&)>;

/// Adds to a classifier the maps that the quantile method learns from the background, before and
/// after it. No weight may be negative.
///
/// A tight cut leaves a few dozen background events, which cannot show how it should move with the
/// protected variables. So the inputs' trends, rates and correlations are fitted first, which the
/// bulk shows well. The cut then follows from the whole background, moved to each protected value,
/// and only a small last step is left to the events as they are.
TaggerParts train_quantile_tagger(const TaggerAnalysis& analysis, const Dataset& events,
                                  TaggerInputs inputs, NamedFits& fits,
                                  const ClassifierTraining& train_classifier);

}  // namespace unsmear
