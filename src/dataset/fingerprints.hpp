#pragma once

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/dataset/event_reader.hpp"

// Fingerprints tell the input of one run from that of another, under any path and on any machine.

namespace unsmear {

/// Adds the values in single precision, since processors may differ in the last bit of a sine.
void add_rounded(Fingerprint& fingerprint, std::span<const double> values);

/// A fingerprint of the events as they are read, however they are cut into chunks.
class InputFingerprint {
 public:
  void add(const Chunk& chunk);
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Fingerprint> parts_;  ///< One for each array that a chunk has.
};

/// Fingerprints all in `analysis` but the names of its files.
std::string settings_fingerprint(Analysis analysis);

/// Fingerprints a file's content. `role` names it in messages.
std::string file_fingerprint(const std::filesystem::path& path, std::string_view role);

/// Fingerprints the first few `rows`. It recognises the events that a model was trained on.
std::string leading_events_fingerprint(const EventSchema& schema, std::span<const double> rows);

}  // namespace unsmear
