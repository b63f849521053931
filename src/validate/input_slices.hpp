#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/stats/calibration.hpp"
#include "unsmear/validate/unfolded_sample.hpp"

// Where, among the events that a model is given, its posteriors are worst. A selection on what the
// model is given leaves the truth's rank among its samples uniform, if the model is right.

namespace unsmear {

/// How often the truth lies in a range of its posterior's quantiles, in some region.
struct RankDeviation {
  std::string region;  ///< Such as "c > 1.5 and a < 0".
  std::size_t observable = 0;
  double low = 0, high = 0;  ///< The quantiles.
  Estimate deviation;        ///< The share of the events, less high − low.
  double events = 0;         ///< Effective ones.

  /// Such as "the 68% interval holds the truth in (25.0 ± 1.2)% of the events".
  [[nodiscard]] std::string finding() const;
};

/// The fifths of one input, with four ranges of quantiles of every observable.
struct InputSlices {
  std::string input;
  std::vector<RankDeviation> deviations;  ///< Of those with enough events.
};

/// Found on one half of the events and measured on the other, so that the search does not bias it.
struct WorstRegion : RankDeviation {
  Calibration calibration;  ///< Of its observable.
};

/// Where each event's truth lies among its samples, for every observable.
class TruthRanks {
 public:
  /// The central interval's share of a posterior.
  static constexpr double central = 0.68;

  TruthRanks(std::size_t events, std::size_t observables);
  void set(std::size_t observable, const RankedSamples& posterior);

  /// Of the central interval. None with fewer than `fewest_events` effective ones.
  [[nodiscard]] std::optional<RankDeviation> coverage(std::size_t observable, WeightedRows rows,
                                                      double fewest_events) const;

  [[nodiscard]] InputSlices slices(const InputValues& input, WeightedRows rows) const;

  /// Narrows the events down by up to three ranges of inputs. None where the events are too few.
  [[nodiscard]] std::optional<WorstRegion> worst_region(const UnfoldedSample& sample,
                                                        std::span<const InputValues* const> inputs,
                                                        WeightedRows searched,
                                                        WeightedRows measured) const;

 private:
  struct Sums;
  struct Candidate;

  /// For each bin between the cuts, then for each observable.
  [[nodiscard]] std::vector<Sums> sums_in_bins(const InputValues& input, WeightedRows rows,
                                               std::span<const double> cuts) const;
  [[nodiscard]] Sums sums_of(std::size_t observable, WeightedRows rows) const;
  [[nodiscard]] Candidate worst_range(const InputValues& input, WeightedRows rows) const;

  std::size_t observables_;
  /// For each event and observable: 1 if it has a rank, then `share_below` less the quantile at the
  /// lower end of the central interval, the median and the upper end.
  std::vector<float> ranks_;
};

}  // namespace unsmear
