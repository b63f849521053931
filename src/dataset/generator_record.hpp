#pragma once

#include <optional>

#include "unsmear/base/event_source.hpp"

namespace unsmear {

/// The provenance `flags` of a file in which `simulate` has kept the failed events.
inline constexpr const char* simulated_flags = "2: unselected";

/// What `simulate` has recorded in all of a sample's files together.
struct GeneratorRecord {
  /// Returns nothing unless every file has a record. Throws InputError where they are of different
  /// processes.
  static std::optional<GeneratorRecord> of(const EventSources& sources);

  double cross_section = 0;  ///< [pb]
  double sum_of_weights = 0;
  bool drops_failed_events = false;
};

/// Returns whether `simulate` wrote the files, with the events that failed its selection. It marks
/// those in the column `flags`, and fills their reco columns with zeros.
bool keeps_failed_events(const EventSources& sources);

}  // namespace unsmear
