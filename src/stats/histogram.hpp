#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// Sums of weights in bins whose edges are kept elsewhere.
struct Histogram {
  std::vector<double> contents;
  std::vector<double> errors;
  double underflow = 0;
  double overflow = 0;
  double undefined = 0;
};

/// Fills one value for each event. The errors are √(Σw²).
Histogram histogram(std::span<const double> values, WeightedRows rows,
                    std::span<const double> edges);

struct UnfoldedHistogram {
  /// An event adds w·s to a bin that holds the share s of its samples. Events are independent and
  /// the samples of one are not, so the errors are √(Σw²s²).
  Histogram histogram;
  /// R = unfolded / truth, where the truth T is positive. Both count the same events, so the error
  /// is √(Σw²(s − r·t)²) / T, with t = 1 where the event's truth lies in the bin and otherwise 0.
  /// Error propagation has r = R, but then a bin with one event gets no error; so r = max(R, 1).
  std::vector<std::optional<Estimate>> ratio;
};

UnfoldedHistogram unfolded_histogram(const RankedSamples& posterior, WeightedRows rows,
                                     std::span<const double> edges);

struct Histogram2D {
  Histogram2D(std::vector<double> x, std::vector<double> y);

  /// Points that are outside the edges or undefined are left out.
  void fill(double x, double y, double weight);
  /// Returns Pearson's coefficient of the bin centres, or nothing where either variance is not
  /// positive.
  [[nodiscard]] std::optional<double> correlation() const;

  std::vector<double> x_edges;   ///< Evenly spaced.
  std::vector<double> y_edges;   ///< Evenly spaced.
  std::vector<double> contents;  ///< Row after row; x runs fastest.
};

}  // namespace unsmear
