#pragma once

#include <span>
#include <vector>

#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/tag/checks/tagger_validation.hpp"
#include "unsmear/tag/labelled_events.hpp"

namespace unsmear {

/// Returns a grid over the numbers at `places`, with at most `bins` bins in each, which share the
/// weight of `rows` equally.
Spectrum equal_population_cells(const Dataset& events, std::span<const std::size_t> places,
                                WeightedRows rows, std::size_t bins);

/// Returns the bins per variable, at least 2, that make a grid of about `cells` cells.
std::size_t bins_for(double cells, std::size_t dimensions);

/// Where sculpting is measured: about 25 even bins of each protected variable, and for several also
/// about 25 cells of all together, in which a dependence shows that each alone would hide.
/// Where the signal is narrower than a bin, finer bins around it follow last.
struct ProtectedSpectra {
  std::vector<Spectrum> binned;
  std::vector<ProtectedSpectrum> described;
};

/// Needs events of both classes.
ProtectedSpectra protected_spectra(const TaggerAnalysis& analysis, const Dataset& events);

}  // namespace unsmear
