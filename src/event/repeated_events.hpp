#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// Tells which rows are copies of one event, as when a hard event is simulated several times.
/// Equal rows are that only if they hold a value from a continuum, which cannot recur by chance.
/// Labels, counts, values on a grid and point masses do recur.
class EventKeys {
 public:
  /// Learns from these rows which values are from a continuum.
  EventKeys(const EventSchema& schema, std::span<const double> rows);

  /// Appends a key for each row, which copies share. It is 0 for a row that is no copy of any.
  void append(std::span<const double> rows, std::vector<std::uint64_t>& keys) const;

 private:
  struct Continuum {
    std::size_t place;
    std::vector<double> point_masses;
  };

  std::size_t width_;
  std::vector<Continuum> continua_;
};

/// Returns for each row the first one with its key. Empty where less than 1% of the rows are
/// copies, which the limited precision of a number explains.
Indices first_copies(std::span<const std::uint64_t> keys);
Indices first_copies(const EventSchema& schema, std::span<const double> rows);

/// Returns for each row 1 over the number of rows of its event, or nothing if `firsts` is empty.
std::vector<double> event_shares(std::span<const std::size_t> firsts);

}  // namespace unsmear
