#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "unsmear/learn/fit.hpp"
#include "unsmear/learn/flow_rows.hpp"
#include "unsmear/runtime/model.hpp"

namespace unsmear {

/// Paired events as the flow sees them, gathered batch by batch. Where members are dealt, each
/// event stands as the view that matches its truth.
struct TrainingSet : FlowRows {
  /// Makes room for `events`.
  TrainingSet(const Coordinates& coordinates, std::size_t events);

  /// Holds these events.
  TrainingSet(const Coordinates& coordinates, const PairedSample& events, std::uint64_t seed);

  void add(const Coordinates& coordinates, const PairedSample& events, std::uint64_t seed);

  /// Each event's point and conditions in one row, as a classifier takes them.
  [[nodiscard]] std::vector<float> side_by_side() const;
  [[nodiscard]] std::string fingerprint() const;

  std::vector<double> weights;
  /// Where hard events are repeated, their `first_copies`. `add` does not fill it.
  Indices first_copies;
  std::vector<std::uint64_t> multiplicities;
  // Only where members are dealt.
  std::vector<double> reco_rows;
  Indices deals;
};

}  // namespace unsmear
