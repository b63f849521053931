#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/sculpting.hpp"
#include "unsmear/tag/labelled_events.hpp"
#include "unsmear/validate/tagger_validation.hpp"

namespace unsmear {

/// A grid over the numbers at `places`, with at most `bins` bins in each, which share the weight of
/// `rows` equally.
Spectrum equal_population_cells(const LabelledEvents& events, std::span<const std::size_t> places,
                                WeightedRows rows, std::size_t bins);

/// The bins in each of `dimensions` variables that make a grid of about `cells`, and at least 2.
std::size_t bins_for(double cells, std::size_t dimensions);

/// Where sculpting is measured: about 25 even bins of each protected variable, and for several also
/// about 25 cells of all together, in which a dependence shows that each alone would hide.
/// Where the signal is narrower than a bin, finer bins around it follow last.
struct ProtectedSpectra {
  ProtectedSpectra(const Analysis& analysis, const LabelledEvents& events);

  std::vector<Spectrum> binned;
  std::vector<ProtectedSpectrum> described;
};

}  // namespace unsmear
