#pragma once

#include <memory>
#include <string>
#include <vector>
#include "unsmear/event/dataset.hpp"

namespace unsmear {

/// One sample of a measurement. Its weights count the events that are expected at the data's
/// luminosity, where that is known.
struct EventSample {
  std::string name;
  /// The selected events and, where it is read, the truth of all generated ones. An event has the
  /// same key at both levels. Variations share this dataset, so it holds no weights.
  std::shared_ptr<const Dataset> events;
  std::vector<double> weights;        ///< One for each row of `events->reco`.
  std::vector<double> truth_weights;  ///< One for each row of `events->truth`.
  bool is_normalised = true;
  bool follows_luminosity = false;  ///< It is normalised by a cross section.

  /// Returns the selected events that have a truth and a weight, matched row by row.
  [[nodiscard]] Dataset paired() const;
};

struct MeasuredSamples {
  std::vector<EventSample> data;  ///< Parts that add up. The first may have a truth.
  EventSample simulation;
  std::vector<EventSample> backgrounds;

  /// Puts `sample` in place of the one of its name.
  void replace(const EventSample& sample);
};

}  // namespace unsmear
