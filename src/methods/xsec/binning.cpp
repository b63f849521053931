#include "unsmear/xsec/binning.hpp"

#include <algorithm>
#include <limits>

#include "unsmear/base/errors.hpp"

namespace unsmear {

std::vector<NamedExpression> Binning::variables_of(std::span<const BinnedObservable> spectra) {
  std::vector<NamedExpression> all;
  for (const auto& own : spectra) all.push_back({own.name, own.expression});
  for (const auto& own : spectra) {
    if (own.slices) all.push_back({own.name + ".slices", own.slices->expression});
  }
  return all;
}

Binning::Binning(std::span<const BinnedObservable> spectra, std::span<const std::string> units)
    : observables_{CrossSections::Observable{"fiducial", "", "", {0, 1}}} {
  const auto unit = [&](std::size_t variable) { return units.empty() ? "" : units[variable]; };
  std::size_t second = spectra.size();
  for (std::size_t i = 0; i < spectra.size(); ++i) {
    const auto& own = spectra[i];
    CrossSections::Observable observable{own.name, own.expression, own.unit.value_or(unit(i)),
                                         own.edges, size_};
    if (const auto& slices = own.slices) {
      observable.slice_expression = slices->expression;
      observable.slice_unit = slices->unit.value_or(unit(second++));
      for (std::size_t k = 0; k < slices->own_edges.size(); ++k)
        observable.slices.push_back({slices->edges[k], slices->edges[k + 1], slices->own_edges[k]});
    }
    size_ += observable.bins();
    observables_.push_back(std::move(observable));
  }
  if (constexpr auto max_bins = std::numeric_limits<BinIndices::value_type>::max();
      size_ > max_bins)
    throw InputError("there are {} bins; give fewer than {}", size_ - 1, max_bins);
}

BinIndices Binning::bin_indices(std::span<const std::vector<double>> values) const {
  std::size_t events = 0, second = spectra();
  for (const auto& column : values) events = std::max(events, column.size());
  BinIndices all(events * spectra());
  for (std::size_t i = 0; i < spectra(); ++i) {
    const auto& observable = observables_[i + 1];
    const auto& x = values[i];
    const auto* y = observable.slices.empty() ? nullptr : &values[second++];
    if (y != nullptr && y->empty()) continue;
    for (const auto& panel : observable.panels()) {
      const auto& edges = panel.edges;
      for (std::size_t e = 0; e < x.size(); ++e) {
        if (y != nullptr && !((*y)[e] >= panel.slices[0].low && (*y)[e] < panel.slices[0].high))
          continue;
        if (!(x[e] >= edges.front() && x[e] < edges.back())) continue;
        all[e * spectra() + i] = static_cast<std::uint16_t>(
            panel.first + (std::ranges::upper_bound(edges, x[e]) - edges.begin()) - 1);
      }
    }
  }
  return all;
}

BinValues Binning::histogram(const BinIndices& indices, std::span<const std::uint8_t> is_fiducial,
                             std::span<const double> weights) const {
  BinValues sums(size_);
  double total = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (!is_fiducial.empty() && is_fiducial[e] == 0) continue;
    total += weights[e];
    for (std::size_t i = 0; i < spectra(); ++i) sums[indices[e * spectra() + i]] += weights[e];
  }
  sums[0] = total;
  return sums;
}

DenseMatrix Binning::covariance(const BinIndices& indices,
                                std::span<const std::uint8_t> is_fiducial,
                                std::span<const double> weights) const {
  DenseMatrix sums(size_, size_);
  std::vector<std::size_t> bins;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (!is_fiducial.empty() && is_fiducial[e] == 0) continue;
    bins.assign(1, 0);
    std::ranges::copy_if(std::span(indices).subspan(e * spectra(), spectra()),
                         std::back_inserter(bins), [](std::size_t bin) { return bin != 0; });
    for (const auto i : bins) {
      for (const auto j : bins) sums(i, j) += weights[e] * weights[e];
    }
  }
  return sums;
}

}  // namespace unsmear
