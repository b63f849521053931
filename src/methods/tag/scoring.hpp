#pragma once

#include <span>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/runtime/tagger_parts.hpp"

namespace unsmear {

/// Runs `Tagger::tag_rows` on all threads.
std::vector<Tagged> tag_in_parallel(const Tagger& tagger, std::span<const double> rows);

/// Counts events outside the training range, and which inputs put them there.
struct OutsideCounts {
  double events = 0, outside = 0;
  std::vector<double> by_place;

  /// Warns where they are more than the odd event of a long tail.
  void report(const Tagger& tagger, const Monitor& monitor) const;
};

OutsideCounts count_outside(const Tagger& tagger, std::span<const double> rows,
                            std::span<const Tagged> tagged);

/// Returns the scores alone, for finite rows. Throws InputError where the model gives none.
std::vector<double> scores_of(std::span<const Tagged> tagged);

}  // namespace unsmear
