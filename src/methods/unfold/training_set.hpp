#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/flow_rows.hpp"

namespace unsmear {

/// Paired events as the flow sees them, gathered batch by batch. With a jet assignment, each
/// event stands as the view that matches its truth.
struct TrainingSet : FlowRows {
  /// Makes room for `events`.
  TrainingSet(const Coordinates& coordinates, std::size_t events);

  /// Holds these events.
  TrainingSet(const Coordinates& coordinates, const Dataset& events, std::uint64_t seed);

  void add(const Coordinates& coordinates, const Dataset& events, std::uint64_t seed);

  /// Returns each event's point and conditions in one row, as a classifier takes them.
  [[nodiscard]] std::vector<float> side_by_side() const;
  [[nodiscard]] std::string fingerprint() const;

  std::vector<double> weights;
  /// Where truth events are repeated, their `first_copies`. `add` does not fill it.
  Indices first_copies;
  std::vector<std::uint64_t> multiplicities;
  // These two are filled only with a jet assignment.
  std::vector<double> reco_rows;
  Indices assignments;
};

}  // namespace unsmear
