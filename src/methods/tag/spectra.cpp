#include "unsmear/tag/spectra.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/stats/binning.hpp"

namespace unsmear {

namespace {

std::vector<double> even_edges(double low, double high, std::size_t bins) {
  std::vector<double> edges(bins + 1);
  for (std::size_t k = 0; k <= bins; ++k) {
    edges[k] = low + (high - low) * static_cast<double>(k) / static_cast<double>(bins);
  }
  return edges;
}

/// Returns bins as wide as the signal's interquartile range, where that is well below `width`.
std::vector<double> close_up_edges(const EmpiricalDistribution& signal, double width) {
  constexpr std::size_t bins = 9;
  const double core = signal.quantile(0.75) - signal.quantile(0.25), middle = signal.quantile(0.5);
  if (!(core > 0 && core < 0.75 * width)) return {};
  return even_edges(middle - core * bins / 2, middle + core * bins / 2, bins);
}

}  // namespace

Spectrum equal_population_cells(const Dataset& events, std::span<const std::size_t> places,
                                WeightedRows rows, std::size_t bins) {
  Spectrum cells{1, std::vector<std::uint32_t>(events.size())};
  for (const auto place : places) {
    const auto values = events.reco.column(place);
    cells = cells.crossed(Spectrum::of(values, equal_population_cuts({values, rows}, bins)));
  }
  return cells;
}

std::size_t bins_for(double cells, std::size_t dimensions) {
  return std::max(2L, std::lround(std::pow(cells, 1 / static_cast<double>(dimensions))));
}

ProtectedSpectra protected_spectra(const TaggerAnalysis& analysis, const Dataset& events) {
  constexpr std::size_t bins = 25;
  const TaggerSpec& tagger = analysis.tagger;
  const auto places = protected_places(tagger, events.reco.schema);
  const auto background = class_rows(events, false);
  const auto sentinels = find_sentinels(events.reco.schema, events.reco.values);
  std::vector<Spectrum> binned;
  std::vector<ProtectedSpectrum> described;
  const auto add = [&](std::span<const double> values, const ProtectedSpectrum& spectrum) {
    binned.push_back(
        Spectrum::of(values, std::span(spectrum.edges).subspan(1, spectrum.edges.size() - 2)));
    described.push_back(spectrum);
  };
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto& name = tagger.protect[i];
    const auto values = events.reco.column(places[i]);
    std::vector<double> edges;
    if (const auto range = tagger.ranges.find(name); range != tagger.ranges.end()) {
      const auto [low, high] = range->second;
      edges = even_edges(low, high, bins);
      // With nearly all events in an outer bin, no sculpting could show.
      double inside = 0;
      for (const auto& [row, weight] : background) {
        if (values[row] >= low && values[row] <= high) inside += weight;
      }
      if (const double share = inside / sum_of_weights(background); share < 0.5) {
        throw InputError("tagger.ranges.{} is [{}, {}], which holds only {:.0f}% of the background",
                         name, low, high, 100 * share);
      }
    } else {
      // A −999 would put all real values into one bin.
      auto real = background;
      std::erase_if(real, [&](const WeightedRow& event) {
        return sentinel_of(sentinels, places[i], values[event.row]) != nullptr;
      });
      edges = display_edges({values, real.empty() ? background : real}, {}, bins);
    }
    add(values, {name, std::ranges::find(analysis.reco, name, &ObjectSpec::name)->from, edges});
  }
  if (places.size() > 1) {
    binned.push_back(
        equal_population_cells(events, places, background, bins_for(bins, places.size())));
    described.push_back({"(" + join(tagger.protect) + ")"});
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto values = events.reco.column(places[i]);
    const auto& whole = described[i];
    const auto edges =
        close_up_edges({values, class_rows(events, true)}, whole.edges[1] - whole.edges[0]);
    if (!edges.empty())
      add(values, {whole.name + " near the signal", whole.expression, edges, true});
  }
  for (std::size_t s = 0; s < binned.size(); ++s) {
    auto& own = described[s];
    own.signal.resize(binned[s].bins);
    own.background.resize(binned[s].bins);
    for (std::size_t event = 0; event < events.size(); ++event) {
      auto& sums = is_signal(events, event) ? own.signal : own.background;
      sums[binned[s].of_event[event]] += events.weights[event];
    }
  }
  return {std::move(binned), std::move(described)};
}

}  // namespace unsmear
