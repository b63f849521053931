#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/runtime/event.hpp"

namespace unsmear {

struct ModelFile;
struct TaggerParts;

/// What a tagger says of one event.
struct Tagged {
  double score = 0;        ///< It lies in [0, 1], or is NaN for an invalid event.
  std::uint8_t flags = 0;  ///< The bits of `flag`.
};

/// A trained tagger. Scores lie in [0, 1], and are larger for signal. With the quantile method, a
/// score is the share of the background with the same protected values that scores lower.
///
/// It is immutable and cheap to copy, starts no threads, and may be called from many at once.
class Tagger {
 public:
  /// Reads a model file. Throws InputError where it is missing, damaged, written by a newer
  /// release, or for another task.
  static Tagger load(const std::filesystem::path& path);

  /// Returns the tagger's card and provenance.
  [[nodiscard]] const ModelContent& content() const;

  /// Returns an empty event of the card's [reco], to be filled.
  [[nodiscard]] Event event() const;

  /// Scores one event. Throws InputError unless it came from `event()`, or has the same objects.
  [[nodiscard]] Tagged tag(const Event& event) const;

  /// Scores many events, which is several times faster for each. `rows` holds each event's `row()`.
  [[nodiscard]] std::vector<Tagged> tag_rows(std::span<const double> rows) const;

  /// Returns the score that `percent` of the training's signal reaches. Throws InputError unless
  /// that is 1 to 99.
  [[nodiscard]] double working_point(std::size_t percent) const;

  // The rest serves unsmear itself, and takes types whose headers are not installed.

  /// Creates the tagger that a training has made.
  explicit Tagger(TaggerParts parts);
  /// Does what `load` does, with a file that has been parsed.
  static Tagger restore(const ModelFile& file);
  /// Returns the bytes of the tagger's file.
  [[nodiscard]] std::string serialise() const;
  /// Returns the input maps and the networks.
  [[nodiscard]] const TaggerParts& parts() const { return *parts_; }
  /// Returns the layout of the rows that the tagger takes.
  [[nodiscard]] const EventSchema& schema() const;

 private:
  std::shared_ptr<const TaggerParts> parts_;
};

}  // namespace unsmear
