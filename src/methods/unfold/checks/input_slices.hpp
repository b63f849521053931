#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/stats/check.hpp"
#include "unsmear/unfold/checks/calibration.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

// Where, among the events that a model is given, its posteriors are worst. A selection on what the
// model is given leaves the truth's rank among its samples uniform, if the model is right.

namespace unsmear {

/// How often the truth lies in a range of its posterior's quantiles, in some region.
struct RankDeviation {
  std::string region;  ///< Such as "c > 1.5 and a < 0".
  std::size_t observable = 0;
  double low = 0, high = 0;  ///< The quantiles.
  Estimate deviation;        ///< The share of the events, less high − low.
  double events = 0;         ///< The effective number of events.

  /// Returns a text such as "the 68% interval holds the truth in (25.0 ± 1.2)% of the events".
  [[nodiscard]] std::string finding() const;
};

/// The fifths of one input, with four ranges of quantiles of every observable.
struct InputSlices {
  std::string input;
  std::vector<RankDeviation> deviations;  ///< Only fifths with enough events have any.
};

/// A region that is found on one half of the events and measured on the other, so that the search
/// does not bias it.
struct WorstRegion : RankDeviation {
  Calibration calibration;  ///< The calibration of its observable in this region.
  CheckOutcome outcome = CheckOutcome::not_enough_events;
};

/// Where each event's truth lies among its samples, for every observable.
class TruthRanks {
 public:
  /// The central interval's share of a posterior.
  static constexpr double central = 0.68;

  TruthRanks(std::size_t events, std::size_t observables);
  void set(std::size_t observable, const RankedSamples& posterior);

  /// Returns the central interval's coverage, or nothing with under `min_events` effective events.
  [[nodiscard]] std::optional<RankDeviation> coverage(std::size_t observable, WeightedRows rows,
                                                      double min_events) const;

  [[nodiscard]] InputSlices slices(const InputValues& input, WeightedRows rows) const;

  /// Narrows the events down by up to three ranges of inputs. Returns nothing where they are too
  /// few.
  [[nodiscard]] std::optional<WorstRegion> worst_region(const UnfoldedSample& sample,
                                                        std::span<const InputValues* const> inputs,
                                                        WeightedRows searched,
                                                        WeightedRows measured) const;

 private:
  struct Sums;
  struct Candidate;

  /// Returns the sums of each observable in each bin between the cuts, bin after bin.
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
