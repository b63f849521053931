#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/runtime/tagger.hpp"

namespace unsmear {

/// `Tagger::tag_rows` on all threads.
std::vector<Tagged> tag_in_parallel(const Tagger& tagger, std::span<const double> rows);

/// Counts events outside the training range, and which inputs put them there.
struct OutsideCounts {
  explicit OutsideCounts(const Tagger& tagger) : by_place(tagger.side().width()) {}

  double events = 0;
  double outside = 0;
  std::vector<double> by_place;

  void add(const Tagger& tagger, std::span<const double> rows, std::span<const Tagged> tagged);
  /// Warns where they are more than the odd event of a long tail.
  void report(const Tagger& tagger, const Monitor& monitor) const;
};

/// The scores alone, for finite rows. Throws InputError where the model gives none.
std::vector<double> scores_of(std::span<const Tagged> tagged);

}  // namespace unsmear
