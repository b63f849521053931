#include "unsmear/tag/planing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/tag/spectra.hpp"

namespace unsmear {

namespace {

/// Scales both classes in each cell to the geometric mean of their sums.
void match_classes(const Spectrum& cells, std::span<const std::uint8_t> labels,
                   std::span<double> weights) {
  std::vector<std::array<double, 2>> sums(cells.bins);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    sums[cells.of_event[e]][labels[e]] += weights[e];
  }
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const auto& sum = sums[cells.of_event[e]];
    if (weights[e] > 0) weights[e] *= std::sqrt(sum[1 - labels[e]] / sum[labels[e]]);
  }
}

}  // namespace

Planing plane(const Dataset& events, const TaggerSpec& tagger) {
  const auto places = protected_places(tagger, events.reco.schema);
  const auto signal = class_rows(events, true), background = class_rows(events, false);
  auto both = signal;
  both.insert(both.end(), background.begin(), background.end());
  // Within a bin the classes still differ, by less the narrower it is; its weight gets noisier.
  const double cells =
      std::sqrt(std::min(effective_events(signal), effective_events(background))) / 2;
  const std::size_t bins = tagger.bins.value_or(bins_for(cells, places.size()));
  if (std::pow(bins, places.size()) > 1e6) {
    throw InputError(
        "tagger.bins is {}, which for {} variables is past the limit of a million cells", bins,
        places.size());
  }
  std::vector grids{equal_population_cells(events, places, both, bins)};
  // A joint grid has too few bins in each variable to follow a peak. So each variable also has fine
  // bins of its own, and the grids are matched in turn until all agree.
  if (places.size() > 1 && !tagger.bins) {
    for (const auto& place : places) {
      grids.push_back(equal_population_cells(events, {&place, 1}, both, bins_for(cells, 1)));
    }
  }
  Planing planing{events.weights};
  const auto labels = signal_flags(events);
  for (int round = 0; round < (grids.size() > 1 ? 4 : 1); ++round) {
    for (const auto& grid : grids) match_classes(grid, labels, planing.weights);
  }

  const double signal_total = sum_of_weights(signal), background_total = sum_of_weights(background);
  for (const auto& [event, weight] : both) {
    if (weight == 0 || planing.weights[event] > 0) continue;
    ++planing.left_out;
    (labels[event] != 0 ? planing.signal_left_out : planing.background_left_out) +=
        weight / (labels[event] != 0 ? signal_total : background_total);
  }
  if (planing.signal_left_out > 0.5) {
    throw InputError(
        "{:.0f}% of the signal lies in bins of {} that hold no background; add background there, "
        "or protect fewer variables{}",
        100 * planing.signal_left_out, join(tagger.protect),
        tagger.bins ? ", or lower tagger.bins" : "");
  }
  return planing;
}

}  // namespace unsmear
