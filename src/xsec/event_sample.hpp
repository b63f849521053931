#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "unsmear/events/paired_sample.hpp"

namespace unsmear {

/// The selected events of a sample and, where it is read, the truth of all generated ones. An
/// event's key names its random numbers, and is the same on both sides.
struct SampleEvents {
  static constexpr std::size_t no_truth = ~std::size_t{0};

  std::vector<double> reco_rows;
  std::vector<std::uint64_t> reco_keys;
  std::vector<std::int64_t> file_rows;  ///< Of the selected events.
  std::vector<double> truth_rows;
  std::vector<std::uint64_t> truth_keys;
  std::vector<std::size_t> truth_of;  ///< For each selected event.

  bool operator==(const SampleEvents&) const = default;

  /// A truth row for each selected event, of NaN where it has none.
  [[nodiscard]] std::vector<double> matched_rows(std::size_t width) const;
};

/// Weights count the events that are expected at the data's luminosity, where that is known.
struct EventSample {
  std::string name;
  std::shared_ptr<const SampleEvents> events;
  std::vector<double> weights;
  std::vector<double> truth_weights;
  bool is_normalised = true;
  bool follows_luminosity = false;  ///< It is normalised by a cross section.

  /// The selected events that have a truth and a weight, which is taken from `own_weights`.
  [[nodiscard]] PairedSample paired(const Side& truth, const Side& reco,
                                    const std::vector<double>& own_weights) const;
};

struct MeasuredSamples {
  std::vector<EventSample> data;  ///< Parts that add up. The first may have a truth.
  EventSample simulation;
  std::vector<EventSample> backgrounds;

  /// Puts `sample` in place of the one of its name.
  void replace(const EventSample& sample);
};

}  // namespace unsmear
