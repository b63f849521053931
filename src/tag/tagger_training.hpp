#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/learn/named_fits.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/tag/lambda_search.hpp"
#include "unsmear/tag/spectra.hpp"

namespace unsmear {

/// Such as "DisCo" or "mixture adversary".
std::string method_name(const TaggerSpec& tagger);

/// Trains taggers on one sample. Those with a network in common share its training.
class TaggerTraining {
 public:
  /// Throws InputError for events from which no tagger can be trusted.
  TaggerTraining(Analysis analysis, LabelledEvents events, FitOptions options);

  /// `tagger` protects and hides what the analysis does, by any method.
  TaggerContent train(const TaggerSpec& tagger);

 private:
  void check_protected() const;
  void make_weights_positive();

  TaggerContent classifier(const TaggerSpec& tagger, const TaggerInputs& inputs,
                           const std::optional<InputResiduals>& residuals = {});
  TaggerContent penalised(const TaggerSpec& tagger, double lambda);
  TaggerContent with_lambda_found(const TaggerSpec& tagger);
  TaggerContent with_quantiles(const TaggerSpec& tagger);
  [[nodiscard]] std::vector<float> penalty_targets(const TaggerSpec& tagger) const;

  [[nodiscard]] RankedScores ranked(const TaggerContent& content) const;
  /// The card's cut, or a looser one where that leaves too little background to show its shape.
  [[nodiscard]] CutResult measure(const RankedScores& scores) const;
  [[nodiscard]] const Monitor& monitor() const { return fits_.options().monitor; }

  Analysis analysis_;
  LabelledEvents events_;  ///< With weights of at least 0, and the same sum in both classes.
  std::vector<float> labels_;
  TaggerInputs inputs_;
  ProtectedSpectra spectra_;
  NamedFits fits_;
};

}  // namespace unsmear
