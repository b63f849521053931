#pragma once

#include <cstddef>

#include "unsmear/simulate/chunk.hpp"

namespace unsmear {

/// The counts and the normalisation of a run.
class Tally {
 public:
  void add(const SimulatedChunk& chunk);

  /// Returns that of all generated events: the mean of the chunks' estimates, each counted by its
  /// events.
  [[nodiscard]] CrossSection cross_section() const;
  /// Returns that of the events that pass all cuts.
  [[nodiscard]] CrossSection selected_cross_section() const;
  /// Returns the part of the cross section that lay above the unweighting bound.
  [[nodiscard]] double lost_weight() const { return excess / (sum_of_weights + excess); }

  /// Returns the rows that the chunks before number `index` are all but sure to give, where this
  /// tally has only some of them, as in a shard. Where it has all, those are its own.
  [[nodiscard]] std::size_t min_rows_before(std::size_t index) const;

  std::size_t chunks = 0;
  std::size_t rows = 0;
  std::size_t generated = 0;
  std::size_t abandoned = 0;  ///< By Pythia.
  std::size_t selected = 0;
  double sum_of_weights = 0;  ///< Of the generated events.
  double excess = 0;          ///< The weight that unweighting has cut off them.
  bool is_weighted = false;   ///< Some row's weight is not 1.

 private:
  double squared_rows_ = 0;
  double squared_weights_ = 0;
  double selected_weights_ = 0;
  double selected_squared_weights_ = 0;
  double estimated_events_ = 0;
  double sum_of_estimates_ = 0;
  double variance_of_sum_ = 0;
  double stated_error_ = 0;
};

}  // namespace unsmear
