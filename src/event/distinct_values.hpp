#pragma once

#include <cstddef>
#include <span>
#include <vector>

// What the values of one variable show about it: point masses, gaps and stray values.

namespace unsmear {

struct DistinctValue {
  double value;
  double weight;
  double count;  ///< The number of independent events that have the value.
};

/// Returns the finite values in rising order, each once. Weights count by their size, and `counts`
/// says which share of an independent event each entry is. Either may be empty, for all ones.
std::vector<DistinctValue> distinct_values(std::span<const double> values,
                                           std::span<const double> weights = {},
                                           std::span<const double> counts = {});

double count_events(std::span<const DistinctValue> values);

/// Returns how many events it takes to learn from, in a sample of this size.
double few_events_of(double events);

/// Returns whether a value occurs far more often than those around it. Rounding and repeated events
/// make all values occur often, so none of them stands out.
bool stands_out(std::span<const DistinctValue> values, std::size_t index);

/// The values from `first` up to `end`, which wide gaps part from all others.
struct Cluster {
  std::size_t first = 0;
  std::size_t end = 0;
  /// A few events far from the rest, which are neither a common value nor a compact population.
  bool is_stray = false;
};

/// Splits the values where they jump farther than their own tail explains, however heavy that is.
/// Distances well below `scale` count as small.
std::vector<Cluster> split_at_gaps(std::span<const DistinctValue> values, double scale = 0);

}  // namespace unsmear
