#pragma once

#include <functional>
#include <span>
#include <vector>

#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/event_sample.hpp"

namespace unsmear {

struct BinnedEvents {
  Cells cells;
  std::vector<std::uint8_t> is_fiducial;
};

/// Finds the bins of some rows of `SampleEvents::truth_rows`.
using TruthBinner = std::function<BinnedEvents(std::span<const double> truth_rows)>;

/// For `CrossSections::predictions`: the simulation's truth, and then each of the card's
/// predictions. `samples` are those of the ones that have files, in the same order.
std::vector<CrossSections::Prediction> predictions_of(const CrossSectionSpec& spec,
                                                      const Binning& binning,
                                                      const EventSample& simulation,
                                                      std::span<const EventSample> samples,
                                                      const TruthBinner& bin);

}  // namespace unsmear
