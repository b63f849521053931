#include "unsmear/xsec/fit_bins.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr int guard_bins = 2;
/// Of the selected events, the shares in the fiducial region below which it gets its bin, and its
/// copies.
constexpr double wide_region = 0.99, tight_region = 1.0 / 3;

/// Adds bins beyond the last edge, as long as any of the `values` lies there. The edges may rise or
/// fall. Returns their number.
std::size_t add_guards(std::vector<double>& edges, std::span<const double> values) {
  const double step = edges.back() - edges[edges.size() - 2];
  const auto lies_beyond = [&](double value) { return (value - edges.back()) * step > 0; };
  std::size_t added = 0;
  for (; added < guard_bins && std::isfinite(step) && std::ranges::any_of(values, lies_beyond);
       ++added)
    edges.push_back(edges.back() + step);
  return added;
}

}  // namespace

FitBins::FitBins(std::span<const BinnedObservable> spectra, const Variables::Values& truth,
                 std::span<const double> weights)
    : widened_(widened(spectra, truth.table)) {
  const auto evened = half_evened(weights);
  double inside = 0, outside = 0;
  for (std::size_t e = 0; e < evened.size(); ++e) {
    const bool has_truth =
        std::ranges::any_of(truth.table, [e](const auto& own) { return !std::isnan(own[e]); });
    if (has_truth) (truth.is_fiducial[e] != 0 ? inside : outside) += evened[e];
  }
  has_region_ = inside < wide_region * (inside + outside);
  has_copies_ = inside < tight_region * (inside + outside);
  if (has_region_) published_.emplace_back(0);
}

Binning FitBins::widened(std::span<const BinnedObservable> spectra, const Table& values) {
  std::vector all(spectra.begin(), spectra.end());
  std::size_t place = 1;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (auto& edges :
         all[i].slices ? std::span(all[i].slices->own_edges) : std::span(&all[i].edges, 1)) {
      const std::size_t bins = edges.size() - 1;
      std::ranges::reverse(edges);
      published_.resize(published_.size() + add_guards(edges, values[i]));
      std::ranges::reverse(edges);
      for (std::size_t k = 0; k < bins; ++k) published_.emplace_back(place++);
      published_.resize(published_.size() + add_guards(edges, values[i]));
    }
  }
  return Binning(all);
}

std::size_t FitBins::size() const {
  return published_.size() + (has_copies_ ? widened_.size() - 1 : 0);
}

Cells FitBins::cells(const Table& values, std::span<const std::uint8_t> is_fiducial) const {
  auto plain = widened_.cells(values);
  if (!has_region_) return plain;
  const std::size_t spectra = widened_.spectra(), region = widened_.size();
  const std::size_t events = is_fiducial.size(), width = spectra * (has_copies_ ? 2 : 1) + 1;
  Cells all(events * width);
  for (std::size_t e = 0; e < events; ++e) {
    const auto own = std::span(plain).subspan(e * spectra, spectra);
    auto next = std::ranges::copy(own, &all[e * width]).out;
    if (is_fiducial[e] == 0) continue;
    *next++ = static_cast<Cells::value_type>(region);
    for (std::size_t i = 0; has_copies_ && i < spectra; ++i)
      next[i] = static_cast<Cells::value_type>(own[i] > 0 ? region + own[i] : 0);
  }
  return all;
}

std::optional<std::size_t> FitBins::published(std::size_t bin) const {
  return bin < published_.size() ? published_[bin] : std::nullopt;
}

}  // namespace unsmear
