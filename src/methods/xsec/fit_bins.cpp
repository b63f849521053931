#include "unsmear/xsec/fit_bins.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"

namespace unsmear {
namespace {

constexpr int guard_bins = 3;
/// The fiducial region gets its bin, and its copies, where it holds less than these shares of the
/// selected events.
constexpr double wide_region = 0.99, tight_region = 1.0 / 3;

/// Adds bins beyond the last edge, as long as any of the `values` lies there. The edges may rise or
/// fall. Returns their number.
std::size_t add_guards(std::vector<double>& edges, std::span<const double> values) {
  double step = edges.back() - edges[edges.size() - 2];
  const auto lies_beyond = [&](double value) { return (value - edges.back()) * step > 0; };
  std::size_t added = 0;
  for (; added < guard_bins && std::isfinite(step) && std::ranges::any_of(values, lies_beyond);
       ++added)
    edges.push_back(edges.back() + std::exchange(step, 2 * step));
  return added;
}

/// Returns the spectra with bins beyond their ends, and notes where each of all those is published.
std::vector<BinnedObservable> with_guards(std::span<const BinnedObservable> spectra,
                                          const Table& values,
                                          std::vector<std::optional<std::size_t>>& published) {
  std::vector all(spectra.begin(), spectra.end());
  for (std::size_t i = 0, index = 1; i < all.size(); ++i) {
    for (auto& edges :
         all[i].slices ? std::span(all[i].slices->own_edges) : std::span(&all[i].edges, 1)) {
      const std::size_t bins = edges.size() - 1;
      std::ranges::reverse(edges);
      published.resize(published.size() + add_guards(edges, values[i]));
      std::ranges::reverse(edges);
      for (std::size_t k = 0; k < bins; ++k) published.emplace_back(index++);
      published.resize(published.size() + add_guards(edges, values[i]));
    }
  }
  return all;
}

/// Returns, for each bin, the share that it gains or loses if the truth is smeared by 0.3 of the
/// narrower bin at each edge, less the 10% that a smooth spectrum stays below. The result is three
/// times that, since a peak may also be much narrower than the simulation has it.
std::vector<double> spills(const Binning& binning, const Table& values,
                           std::span<const double> weights) {
  struct Edge {
    double at = 0, smearing = 0;
  };
  // The edge i lies below the bin i. There is no smearing at the ends of a spectrum.
  std::vector<Edge> edges(binning.size() + 1);
  for (const auto& spectrum : std::span(binning.observables()).subspan(1)) {
    for (const auto& panel : spectrum.panels()) {
      const auto& own = panel.edges;
      for (std::size_t k = 1; k + 1 < own.size(); ++k)
        edges[panel.first + k] = {own[k], 0.3 * std::min(own[k] - own[k - 1], own[k + 1] - own[k])};
    }
  }
  const auto indices = binning.bin_indices(values);
  std::vector<double> held(binning.size()), gained(binning.size() + 1);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::size_t bin = indices[i], e = i / binning.spectra();
    if (bin == 0) continue;
    held[bin] += std::abs(weights[e]);
    for (const auto& [edge, other] : {std::pair{edges[bin], bin - 1}, {edges[bin + 1], bin + 1}}) {
      if (edge.smearing == 0) continue;
      const double distance = std::abs(values[i % binning.spectra()][e] - edge.at);
      const double moved = std::abs(weights[e]) * normal_cdf(-distance / edge.smearing);
      gained[bin] -= moved;
      gained[other] += moved;
    }
  }
  std::vector<double> shares;
  for (std::size_t bin = 1; bin < held.size(); ++bin)
    shares.push_back(held[bin] > 0 ? 3 * std::max(std::abs(gained[bin]) / held[bin] - 0.1, 0.0)
                                   : 0);
  return shares;
}

}  // namespace

FitBins::FitBins(std::span<const BinnedObservable> spectra, const Variables::Values& truth,
                 std::span<const double> weights)
    : widened_(with_guards(spectra, truth.table, published_)) {
  const auto evened = half_evened(weights);
  double inside = 0, outside = 0;
  for (std::size_t e = 0; e < evened.size(); ++e) {
    const bool has_truth =
        std::ranges::any_of(truth.table, [e](const auto& own) { return !std::isnan(own[e]); });
    if (has_truth) (truth.is_fiducial[e] != 0 ? inside : outside) += evened[e];
  }
  has_region_ = inside < wide_region * (inside + outside);
  has_copies_ = inside < tight_region * (inside + outside);
  const auto scales = spills(widened_, truth.table, weights);
  for (std::size_t i = 0; i < spectra.size(); ++i) {
    const auto panels = widened_.observables()[1 + i].panels();
    for (std::size_t slice = 0; slice < panels.size(); ++slice) {
      for (std::size_t k = 1; k < panels[slice].edges.size(); ++k)
        terms_.push_back({i, slice, scales[terms_.size()]});
    }
  }
  if (has_region_) {
    published_.emplace_back(0);
    terms_.push_back({spectra.size()});
  }
  for (std::size_t i = 0; has_copies_ && i < scales.size(); ++i)
    terms_.push_back({spectra.size() + 1 + terms_[i].spectrum, terms_[i].slice, scales[i], true});
}

BinIndices FitBins::bin_indices(const Table& values,
                                std::span<const std::uint8_t> is_fiducial) const {
  auto plain = widened_.bin_indices(values);
  if (!has_region_) return plain;
  const std::size_t spectra = widened_.spectra(), region = widened_.size();
  const std::size_t events = is_fiducial.size(), width = spectra * (has_copies_ ? 2 : 1) + 1;
  BinIndices all(events * width);
  for (std::size_t e = 0; e < events; ++e) {
    const auto own = std::span(plain).subspan(e * spectra, spectra);
    auto next = std::ranges::copy(own, &all[e * width]).out;
    if (is_fiducial[e] == 0) continue;
    *next++ = static_cast<BinIndices::value_type>(region);
    for (std::size_t i = 0; has_copies_ && i < spectra; ++i)
      next[i] = static_cast<BinIndices::value_type>(own[i] > 0 ? region + own[i] : 0);
  }
  return all;
}

std::optional<std::size_t> FitBins::published(std::size_t bin) const {
  return bin < published_.size() ? published_[bin] : std::nullopt;
}

}  // namespace unsmear
