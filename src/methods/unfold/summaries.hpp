#pragma once

#include "unsmear/event/output_columns.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {

/// Each event's median and spread over its samples, for every sampled number of the output and for
/// the card's observables. The spread is half the width of the central 68%.
class PosteriorSummaries {
 public:
  /// The arguments must outlive this. Throws InputError for an observable that does not fit the
  /// objects.
  PosteriorSummaries(const Analysis& analysis, const Coordinates& coordinates,
                     std::span<const OutputColumn> outputs);

  /// Returns NAME_median and NAME_spread for each, with an entry for each event.
  [[nodiscard]] ColumnSchema columns() const;

  /// Adds those to `events`. `rows` are their samples, and `outputs` the columns made of them.
  void add(std::span<const double> rows, const Batch& outputs, Batch& events) const;

 private:
  struct Source {
    ColumnInfo info;
    std::vector<bool> is_azimuth;  ///< For each number of an entry.
  };

  Observables observables_;
  std::size_t outputs_;
  std::vector<Source> sources_;  ///< The outputs, and then the card's observables.
};

}  // namespace unsmear
