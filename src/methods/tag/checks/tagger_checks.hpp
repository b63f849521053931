#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/stats/check.hpp"
#include "unsmear/tag/checks/sculpting.hpp"
#include "unsmear/tag/checks/tagger_validation.hpp"

// These check whether a cut leaves the background's protected spectra as they are.

namespace unsmear {

/// How the efficiency of a cut varies between the bins of a spectrum.
///
/// Bins count by their effective events, so that a tail of small weights is judged as well as the
/// bulk. Errors are those that a flat efficiency would have, which do not shrink in a bin that
/// happens to be empty.
class EfficiencyVariation {
 public:
  /// Where a flat efficiency would leave fewer effective events than this on one side of the cut,
  /// the count is far from normal.
  static constexpr double min_expected = 15;

  /// Some neighbouring bins.
  struct Region {
    std::size_t first = 0, last = 0;
    Estimate deviation;  ///< Its efficiency over the mean, less 1.
  };

  explicit EfficiencyVariation(std::span<const PassCount> bins);

  /// Returns the regions, or none if there would be only one. Neighbouring bins are joined until
  /// each region expects enough events.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  /// Returns the deviation of the bins from `first` to `last`, which must expect some events.
  [[nodiscard]] Estimate deviation(std::size_t first, std::size_t last) const;
  /// Returns N ε (1 − ε) of those bins, for N effective events.
  [[nodiscard]] double expected(std::size_t first, std::size_t last) const;

  [[nodiscard]] double mean() const { return mean_; }
  /// Returns χ² of the regions against a flat efficiency, with one degree of freedom less than
  /// their number.
  [[nodiscard]] double chi2() const;
  /// Returns Σ 1 / error² over the regions. Deviations with the root mean square d add d² times
  /// this to χ².
  [[nodiscard]] double information() const;

 private:
  [[nodiscard]] PassCount joined(std::size_t first, std::size_t last) const;
  void fit_level(std::span<const PassCount> counts);

  std::vector<PassCount> bins_;
  std::vector<Region> regions_;
  double mean_ = 0;
  /// Over the binomial variance. It differs from 1 where the weights depend on the score.
  double variance_factor_ = 1;
};

/// The tolerance for a JSD [bits] where the card gives none. It does not depend on the sample.
inline constexpr double default_jsd_tolerance = 1e-3;

/// Returns the root mean square by which a background efficiency ε varies, relative to its mean,
/// where the passing and the failing shape have this small JSD: (1 − ε) √(8 ln 2 × JSD).
double variation_at(double jsd, double efficiency);

/// Checks for each spectrum the variation of the efficiency over all bins, that in the worst bin,
/// and where the signal is a peak, that under it. `where` ends their subjects, as in "at the 50%
/// cut". Those that are required must exclude their deviations for the cut to pass.
std::vector<Check> cut_checks(const CutResult& cut, std::span<const ProtectedSpectrum> spectra,
                              std::optional<double> jsd, const std::string& where);

}  // namespace unsmear
