#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/expr/column.hpp"

namespace unsmear {

/// Chunk k holds the generated events from k times this number on.
inline constexpr std::size_t events_in_chunk = 1000;

/// The cross section of all generated events, before any cut.
struct CrossSection {
  double value = std::nan("");  ///< [pb]. NaN where there is no estimate yet.
  double error = 0;             ///< Statistical [pb].
};

/// Returns the mean of `count` weights in pb with its error, from their sum and the sum of their
/// squares.
CrossSection mean_weight(double sum, double squares, double count);

/// What became of one hard process.
struct EventFate {
  double weight = 1;
  std::uint32_t steps_passed = 0;
  std::uint32_t rows = 0;
  CrossSection so_far;  ///< Estimated from the chunk's events up to this one.
  double excess = 0;    ///< The weight that unweighting has cut off.
};

struct ChunkRequest {
  std::uint64_t seed = 0;
  std::uint64_t index = 0;
  std::uint64_t events = 0;    ///< Less than a whole chunk only at the end of an LHE file.
  std::uint64_t max_rows = 0;  ///< No more can be of use, so the worker may stop there.
};

/// The unit of work, of transfer and of the checkpoint.
struct SimulatedChunk {
  std::uint64_t index = 0;
  std::vector<std::string> steps;  ///< The lines of the cut flow.
  /// The error of a whole LHE file's cross section [pb]. Using more events does not lessen it.
  double stated_error = 0;
  std::vector<EventFate> events;
  ColumnSchema schema;
  Batch rows;

  /// Drops the rows past `most`, and the events after the one that gave the last row.
  void truncate(std::size_t most);

  /// Packs it in this machine's byte order.
  [[nodiscard]] std::string bytes() const;
  static SimulatedChunk parse(std::string_view bytes);
};

/// The step of the cut flow that an event fails where Pythia cannot complete it.
inline constexpr std::string_view completed_step = "completed by Pythia";

}  // namespace unsmear
