#pragma once

#include <functional>
#include <span>
#include <vector>

#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/event_sample.hpp"
#include "unsmear/xsec/variables.hpp"

namespace unsmear {

/// Evaluates `Binning::variables_of` and the fiducial cuts on some rows of a truth table.
using TruthEvaluator = std::function<Variables::Values(std::span<const double> rows)>;

/// Returns the simulation's truth, and then each of the card's predictions. `samples` are those of
/// the ones that have files, in the same order.
std::vector<CrossSections::Prediction> predictions_of(const CrossSectionSpec& spec,
                                                      const Binning& binning,
                                                      const EventSample& simulation,
                                                      std::span<const EventSample> samples,
                                                      const TruthEvaluator& evaluate);

}  // namespace unsmear
