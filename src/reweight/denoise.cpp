#include "unsmear/reweight/denoise.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Where each group of sums starts, and the last one ends. Single bins or pairs make one group.
std::vector<std::size_t> group_edges(const Basis& reco) {
  std::vector<std::size_t> edges;
  const Basis::Group* last = nullptr;
  for (const auto& group : reco.groups()) {
    if (last == nullptr || group.size > 1 || group.kind != last->kind) edges.push_back(group.first);
    last = &group;
  }
  edges.push_back(reco.size());
  return edges;
}

/// Of the `energy` in so many `sums`, where noise alone gives `noise`. It starts to rise 1.5σ above
/// that.
double signal_share(double energy, double noise, double sums) {
  const double signal = energy - noise * (1 + 1.5 * std::sqrt(2 / std::max(sums, 1.0)));
  return signal > 0 ? signal / (signal + noise) : 0;
}

}  // namespace

FilteredDerivatives::FilteredDerivatives(const Basis& reco, const Linearisation& here,
                                         const DenseMatrix& whitening,
                                         std::span<const double> filled, double degrees,
                                         std::span<const double> variances) {
  const auto whitened = product(whitening, here.derivatives);
  const auto shift = product(whitening, here.shift);
  const std::size_t size = whitened.columns;
  std::vector<double> units(size);
  for (std::size_t i = 0; i < size; ++i) units[i] = std::sqrt(std::min(variances[i], 1.0));
  auto information = gram(whitened);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) information(i, j) *= units[i] * units[j];
  }
  // The rows of `into` take terms to directions, and the columns of `back` directions to terms.
  auto back = Eigensystem(information).vectors, into = transposed(back);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = 0; k < size; ++k) into(k, i) *= units[i], back(i, k) /= units[i];
  }

  filtered = halfway = product(into, transposed(whitened));
  correction = product(into, here.noise.row(0));
  const auto noisy = product(into, here.noise);
  const auto edges = group_edges(reco);
  for (std::size_t k = 0; k < size; ++k) {
    const double noise = std::max(dot(noisy.row(k), into.row(k)), 0.0) / std::max(degrees, 1.0);
    double kept = 0;
    for (std::size_t g = 1; g < edges.size(); ++g) {
      const auto own = filtered.row(k).subspan(edges[g - 1], edges[g] - edges[g - 1]);
      const double sums = sum_of(filled.subspan(edges[g - 1], own.size()));
      const double share = signal_share(dot(own, own), noise * sums, sums);
      for (std::size_t i = edges[g - 1]; i < edges[g]; ++i) {
        filtered(k, i) *= share;
        halfway(k, i) *= std::sqrt(share);
      }
      kept += share * sums;
    }
    correction[k] = (correction[k] + dot(filtered.row(k), shift)) * kept / sum_of(filled);
  }
  filtered = product(back, filtered);
  halfway = product(back, halfway);
  correction = product(back, correction);
}

double agreed_share(const std::array<std::vector<double>, 2>& halves, double chance) {
  const auto whole = plus(halves[0], halves[1]);
  const double size = dot(whole, whole);
  if (!(size > 0)) return 0;
  return std::clamp((4 * dot(halves[0], halves[1]) / size - chance) / (1 - chance), 0.0, 1.0);
}

}  // namespace unsmear
