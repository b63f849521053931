#pragma once

#include <vector>

#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/tag/labelled_events.hpp"

namespace unsmear {

struct Planing {
  std::vector<double> weights;
  /// No weight can match a bin that only one class reaches, so its events get the weight 0. These
  /// are their number, and the shares of the two classes that they make up.
  std::size_t left_out = 0;
  double signal_left_out = 0, background_left_out = 0;
};

/// Returns weights with which signal and background have the same histogram of the protected
/// variables: the geometric mean of their own. Matching either class to the other would let a few
/// events of a tail carry most of the weight. Unless the card sets the bins, several variables are
/// matched in coarse joint cells, and each in fine bins too.
///
/// The events' own weights must be at least 0. Throws InputError where most of the signal would be
/// left out.
Planing plane(const Dataset& events, const TaggerSpec& tagger);

}  // namespace unsmear
