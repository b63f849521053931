#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"

// What a cut on a score keeps, and what it does to the shape of the background.

namespace unsmear {

/// Returns the Jensen-Shannon divergence between the shapes of two histograms, in bits: 0 for the
/// same shape and 1 for no overlap. Negative bins count as empty, and an empty histogram gives 0.
double jensen_shannon(std::span<const double> a, std::span<const double> b);

/// The bin of each event in one variable, or its joint bin in several.
struct Spectrum {
  std::size_t bins = 1;
  std::vector<std::uint32_t> of_event;

  /// `cuts` are the inner edges, so that the outer bins have no end.
  static Spectrum of(std::span<const double> values, std::span<const double> cuts);
  /// Returns the joint spectrum, with a bin for each pair of bins.
  [[nodiscard]] Spectrum crossed(const Spectrum& other) const;
};

/// The weights, and their squares, of failing [0] and passing [1] events.
struct PassCount {
  std::array<double, 2> sums{}, squares{};

  void add(bool passes, double weight) {
    sums[passes ? 1 : 0] += weight;
    squares[passes ? 1 : 0] += weight * weight;
  }
  PassCount& operator+=(const PassCount& other);

  [[nodiscard]] double total() const { return sums[0] + sums[1]; }
  [[nodiscard]] double efficiency() const { return total() > 0 ? sums[1] / total() : 0; }
  /// These return the effective number of all events, and of those on one side of the cut. They
  /// give 0 unless the sum of weights is positive.
  [[nodiscard]] double events() const;
  [[nodiscard]] double events(std::size_t side) const;
  /// Returns the variance of (passing − `share` × all).
  [[nodiscard]] double variance_about(double share) const;
  /// Returns the efficiency with its binomial error, and at least that of one event, which remains
  /// where none passes.
  [[nodiscard]] Estimate estimate() const;
};

/// What a cut does to one spectrum of the background.
struct Sculpting {
  Estimate jsd;     ///< The divergence between passing and failing background.
  Estimate chance;  ///< Its mean and standard deviation for random cuts of the same efficiency.
  std::vector<Estimate> passing;     ///< The weight in each bin.
  std::vector<Estimate> efficiency;  ///< In each bin; 0 ± 0 where that has no positive weight.
  std::vector<PassCount> counts;     ///< One for each bin.

  [[nodiscard]] double excess() const { return jsd.value - chance.value; }
  /// The ratio is about 1 where no sculpting is visible.
  [[nodiscard]] double ratio() const { return chance.value > 0 ? jsd.value / chance.value : 0; }
};

struct CutResult {
  double score = 0;             ///< The lowest that passes.
  Estimate signal, background;  ///< Efficiencies.
  /// The effective number of passing or of failing background events, whichever is less.
  double events = 0;
  std::vector<Sculpting> sculpting;  ///< One for each spectrum.

  /// Returns 1 / the background's efficiency; 0 ± 0 where that is not positive.
  [[nodiscard]] Estimate rejection() const;
};

struct ScoreCut {
  enum class Keeps { signal_share, background_share, scores_from };

  Keeps keeps = Keeps::signal_share;
  double value = 0.5;
};

/// Signal and background events in the order of their scores, with ties in a random order.
class RankedScores {
 public:
  /// The scores must be finite, and each class's weights must have a positive sum.
  RankedScores(std::span<const double> scores, std::span<const std::uint8_t> is_signal,
               std::span<const double> weights);

  /// The efficiencies' errors include that of the cut's position, where a share fixes it.
  [[nodiscard]] CutResult apply(ScoreCut cut, std::span<const Spectrum> spectra) const;

  /// The lowest passing score and the background's efficiency, at a signal efficiency.
  struct Point {
    double score;
    double background;
  };
  [[nodiscard]] Point at_signal(double efficiency) const;

  /// Returns the area under the ROC curve, with DeLong's error.
  [[nodiscard]] Estimate auc() const;

  /// Returns `Sculpting::chance` for any efficiencies.
  [[nodiscard]] std::vector<Estimate> chances(std::span<const double> efficiencies,
                                              const Spectrum& spectrum) const;

 private:
  struct Entry {
    double score;
    double weight;
    std::uint32_t event;
    bool is_signal;
  };
  struct Tally;
  [[nodiscard]] Tally tally(ScoreCut cut, std::span<const Spectrum> spectra = {}) const;

  std::vector<Entry> entries_;  ///< Sorted by falling score.
};

}  // namespace unsmear
