#pragma once

#include <functional>
#include <optional>
#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/train/named_fits.hpp"

namespace unsmear {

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
