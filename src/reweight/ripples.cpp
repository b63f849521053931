#include "unsmear/reweight/ripples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// The modes are those of a random walk in log w of this size, which forgets itself within this
/// share of the spectrum's bins.
constexpr double ripple_size = 0.1, ripple_length = 1.0 / 8;
/// Across the slices of a second variable it takes this share of them, so that a change which many
/// slices have in common is one mode.
constexpr double slice_length = 0.5;
/// The odds for one mode to be twice as wide as that, and for all of them to be half as wide. Both
/// fall with the square of the width.
constexpr double odds_of_one = 0.02, odds_of_all = 0.3;
/// The size and the length of a broad, smooth change.
constexpr double broad_size = 0.3, broad_length = 0.4;

/// Returns the variance that some modes gain from the data: the mean of their squared width with
/// the data, less that without. The width is 0, or else `least` times a power of 2. The log
/// likelihood of a mode's shift x is score × x − precision × x² / 2.
double gained_variance(std::span<const double> precisions, std::span<const double> scores,
                       double least, double least_odds) {
  constexpr std::array<double, 7> steps{0, 1, 4, 16, 64, 256, 1024};
  std::array<double, steps.size()> gains{};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const double square = least * least * steps[i];
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const double ratio = square * std::max(precisions[k], 0.0);
      gains[i] += (square * scores[k] * scores[k] / (1 + ratio) - std::log1p(ratio)) / 2;
    }
  }
  const auto mean_step = [&](bool with_data) {
    double sum = 0, total = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const double chance = (i == 0 ? 1 : least_odds / steps[i]) *
                            (with_data ? std::exp(gains[i] - std::ranges::max(gains)) : 1);
      sum += chance * steps[i];
      total += chance;
    }
    return sum / total;
  };
  return least * least * std::max(mean_step(true) - mean_step(false), 0.0);
}

/// Where the bins of a spectrum lie: along their slice, and across the slices. Both are shares of
/// the whole.
class Places {
 public:
  explicit Places(std::span<const BinTerm> bins) : slices_(bins.back().slice + 1) {
    for (std::size_t i = 0; i < bins.size(); ++i) {
      const auto own = std::ranges::equal_range(bins, bins[i].slice, {}, &BinTerm::slice);
      widest_ = std::max(widest_, own.size());
      places_.push_back(
          {(static_cast<double>(&bins[i] - own.data()) + 0.5) / static_cast<double>(own.size()),
           (static_cast<double>(bins[i].slice) + 0.5) / static_cast<double>(slices_)});
    }
  }

  /// Returns the distance of neighbouring bins in the slice that has the most.
  [[nodiscard]] double step() const { return 1 / static_cast<double>(widest_); }

  /// Returns the longest standing waves along and across the slices, a row for each, with the root
  /// mean square `size`. A single slice gets none.
  [[nodiscard]] DenseMatrix waves(double size) const {
    const std::size_t along = std::min(widest_ - 1, max_waves),
                      across = std::min(slices_, 1 + max_waves);
    DenseMatrix all(slices_ > 1 ? along * across : 0, places_.size());
    for (std::size_t k = 0; k < all.rows; ++k) {
      const std::array<std::size_t, 2> nodes{1 + k / across, k % across};
      for (std::size_t i = 0; i < all.columns; ++i) {
        all(k, i) = size;
        for (std::size_t d = 0; d < 2; ++d) {
          if (nodes[d] > 0)
            all(k, i) *= std::numbers::sqrt2 *
                         std::cos(std::numbers::pi * static_cast<double>(nodes[d]) * places_[i][d]);
        }
      }
    }
    return all;
  }

  /// Returns the matrix of element(along, across), for the distances of each two bins.
  [[nodiscard]] DenseMatrix by_distance(const auto& element) const {
    DenseMatrix matrix(places_.size(), places_.size());
    for (std::size_t i = 0; i < matrix.rows; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        matrix(i, j) = matrix(j, i) = element(std::abs(places_[i][0] - places_[j][0]),
                                              std::abs(places_[i][1] - places_[j][1]));
      }
    }
    return matrix;
  }

 private:
  static constexpr std::size_t max_waves = 3;

  std::size_t slices_, widest_ = 1;
  std::vector<std::array<double, 2>> places_;
};

/// Returns the covariance of changes that have lost their mean over the events.
DenseMatrix without_mean(const DenseMatrix& covariance, std::span<const double> held) {
  const double total = sum_of(held);
  if (total <= 0) return covariance;
  DenseMatrix centring(held.size(), held.size());
  for (std::size_t i = 0; i < held.size(); ++i) {
    for (std::size_t j = 0; j < held.size(); ++j)
      centring(i, j) = (i == j ? 1 : 0) - held[j] / total;
  }
  return product(centring, product(covariance, transposed(centring)));
}

/// Returns the ripples of one spectrum. With the posterior mean m and covariance Σ under the
/// variances S, the data measure a shift of its bins with the precision S⁻¹ − S⁻¹ Σ S⁻¹ and the
/// score S⁻¹ m.
Ripples spectrum_ripples(std::span<const std::size_t> terms, const Places& places,
                         const DenseMatrix& covariance, std::span<const double> means,
                         std::span<const double> variances) {
  const std::size_t bins = terms.size();
  auto precision = covariance.part(terms);
  std::vector<double> scores(bins);
  for (std::size_t i = 0; i < bins; ++i) {
    const double own = variances[terms[i]];
    scores[i] = means[terms[i]] / own;
    for (std::size_t j = 0; j < bins; ++j) precision(i, j) /= -own * variances[terms[j]];
    precision(i, i) += 1 / own;
  }
  const double length = std::max(ripple_length, places.step());
  const Cholesky walk(places.by_distance([&](double along, double across) {
    return ripple_size * ripple_size * std::exp(-along / length - across / slice_length);
  }));
  const Eigensystem modes(product(transposed(walk.factor()), product(precision, walk.factor())));
  auto shown = transposed(product(walk.factor(), modes.vectors)), possible = shown;
  // With many slices, modes of very different shapes are measured equally well, and mix at random.
  // So the plainest shapes are also tried one by one.
  auto waves = places.waves(ripple_size);
  for (std::size_t k = 0; k < waves.rows; ++k) {
    const auto wave = std::span(waves.values).subspan(k * bins, bins);
    const double clear = gained_variance(std::array{dot(wave, product(precision, wave))},
                                         std::array{dot(wave, scores)}, 2, odds_of_one);
    for (double& height : wave) height *= std::sqrt(clear);
  }
  scores = product(shown, scores);
  const double shared = gained_variance(modes.values, scores, 0.5, odds_of_all);
  for (std::size_t k = 0; k < bins; ++k) {
    const double clear = gained_variance({&modes.values[k], 1}, {&scores[k], 1}, 2, odds_of_one);
    for (std::size_t i = 0; i < bins; ++i) {
      shown(k, i) *= std::sqrt(clear);
      possible(k, i) *= std::sqrt(shared);
    }
  }
  Ripples ripples{gram(shown), gram(possible)};
  if (waves.rows > 0) ripples.shown += gram(waves);
  ripples.possible += places.by_distance([](double along, double across) {
    return broad_size * broad_size *
           std::exp(-std::pow(std::hypot(along, across) / broad_length, 2) / 2);
  });
  return ripples;
}

}  // namespace

Ripples Ripples::of(const Basis& truth, std::span<const double> held, const DenseMatrix& covariance,
                    std::span<const double> means, std::span<const double> variances) {
  Ripples all{{means.size(), means.size()}, {means.size(), means.size()}};
  const std::span bins(truth.bin_terms());
  for (std::size_t first = 0, count = 0; first < bins.size(); first += count) {
    count = std::ranges::count(bins, bins[first].spectrum, &BinTerm::spectrum);
    if (count < 2) continue;
    std::vector<std::size_t> terms(count);
    std::iota(terms.begin(), terms.end(), truth.first_bin() + first);
    auto own =
        spectrum_ripples(terms, Places(bins.subspan(first, count)), covariance, means, variances);
    // Their mean would be a step at the edge of the region, which nature knows nothing of.
    if (bins[first].is_in_region)
      own.possible = without_mean(own.possible, held.subspan(first, count));
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (std::size_t j = 0; j < terms.size(); ++j) {
        all.shown(terms[i], terms[j]) = own.shown(i, j);
        all.possible(terms[i], terms[j]) = own.possible(i, j);
      }
    }
  }
  return all;
}

}  // namespace unsmear
