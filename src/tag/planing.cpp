#include "unsmear/tag/planing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/tag/spectra.hpp"

namespace unsmear {

Planing plane(const LabelledEvents& events, const TaggerSpec& tagger) {
  const auto places = protected_places(tagger, events.side);
  const auto signal = events.of_class(true), background = events.of_class(false);
  auto both = signal;
  both.insert(both.end(), background.begin(), background.end());
  // Within a bin the classes still differ, by less the narrower it is; its weight gets noisier.
  const double scarcer = std::min(effective_events(signal), effective_events(background));
  const std::size_t bins = tagger.bins.value_or(bins_for(std::sqrt(scarcer) / 2, places.size()));
  if (std::pow(bins, places.size()) > 1e6) {
    throw InputError(
        "tagger.bins is {}, which for {} variables is past the limit of a million cells", bins,
        places.size());
  }
  const Spectrum cells = equal_population_cells(events, places, both, bins);
  std::vector<std::array<double, 2>> sums(cells.bins);
  for (const auto& [event, weight] : both) {
    sums[cells.of_event[event]][events.is_signal[event]] += weight;
  }

  Planing planing{std::vector<double>(events.size())};
  const double signal_total = sum_of_weights(signal), background_total = sum_of_weights(background);
  for (const auto& [event, weight] : both) {
    const auto [b, s] = sums[cells.of_event[event]];
    const bool is_signal = events.is_signal[event] != 0;
    if (b > 0 && s > 0) {
      planing.weights[event] = weight * std::sqrt(is_signal ? b / s : s / b);
    } else if (weight > 0) {
      ++planing.left_out;
      (is_signal ? planing.signal_left_out : planing.background_left_out) +=
          weight / (is_signal ? signal_total : background_total);
    }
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
