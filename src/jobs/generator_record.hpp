#pragma once

#include <optional>
#include <string>
#include <vector>

namespace unsmear {

/// The provenance `flags` of a file in which `simulate` has kept the failed events.
inline constexpr const char* simulated_flags = "2: unselected";

/// What `simulate` has recorded in all of a sample's files together.
struct GeneratorRecord {
  /// Nothing unless every file has a record. Throws InputError where they are of different
  /// processes.
  static std::optional<GeneratorRecord> of(const std::vector<std::string>& sources);

  double cross_section = 0;  ///< [pb]
  double sum_of_weights = 0;
  bool drops_failed_events = false;
};

/// Whether `simulate` wrote the files, with the events that failed its selection. It marks those in
/// the column `flags`, and fills their reco side with zeros.
bool keeps_failed_events(const std::vector<std::string>& sources);

}  // namespace unsmear
