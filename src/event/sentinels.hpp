#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// One exact value that a continuous input number often has, such as −999 for "not measured". It
/// says nothing about the values beside it. So a network sees an ordinary value in its place, and
/// an input of its own that tells whether the event has it.
struct Sentinel {
  std::size_t place = 0;  ///< Where the number lies in a row.
  double value = 0;
  double stand_in = 0;

  /// Compares as float32 too, since another file may hold the same value in another precision.
  [[nodiscard]] bool matches(double number) const {
    return number == value || (std::abs(value) < 1e38 && std::abs(number) < 1e38 &&
                               static_cast<float>(number) == static_cast<float>(value));
  }
};

/// Returns the sentinels of the schema's plain numbers. Each one's stand-in is the median of the
/// real values.
std::vector<Sentinel> find_sentinels(const EventSchema& schema, std::span<const double> rows);

/// Returns the sentinel that this value of the number at `place` is, or null.
const Sentinel* sentinel_of(std::span<const Sentinel> sentinels, std::size_t place, double value);

/// Returns the value, or the stand-in if it is a sentinel.
double with_stand_in(std::span<const Sentinel> sentinels, std::size_t place, double value);

/// Returns the number at `place` of each row, with NaN for its sentinels.
std::vector<double> real_values(const EventSchema& schema, std::span<const double> rows,
                                std::size_t place, std::span<const Sentinel> sentinels = {});

/// Returns a name such as "y = -999".
std::string sentinel_name(const EventSchema& schema, const Sentinel& sentinel);

/// Puts them under the key "sentinels" of `parent`, if there are any.
void store_sentinels(std::span<const Sentinel> sentinels, Json& parent);
std::vector<Sentinel> restore_sentinels(const Setting& parent, const EventSchema& schema);

/// Returns what `train` says about them.
std::string sentinels_note(const EventSchema& schema, std::span<const Sentinel> sentinels);

}  // namespace unsmear
