#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// An event that takes part in a statistic.
struct WeightedRow {
  std::size_t row = 0;
  double weight = 1;  ///< Finite, of either sign.
};

using WeightedRows = std::span<const WeightedRow>;

struct Estimate {
  double value = 0;
  double error = 0;  ///< One standard deviation.
};

double sum_of_weights(WeightedRows rows);

/// Returns (Σw)² / Σw², the number of unweighted events that are worth as much; 0 unless Σw > 0.
double effective_events(WeightedRows rows);

/// Returns the rows whose value is finite.
std::vector<WeightedRow> defined_rows(std::span<const double> values, WeightedRows rows);

/// Returns Σwx / Σw, with the error √(Σw²(x − mean)²) / Σw. Needs finite values and Σw > 0.
Estimate weighted_mean(std::span<const double> values, WeightedRows rows);

/// How a negative weight counts. With |w| a distribution function is monotone by itself. With its
/// sign it is the physical one, and is held level wherever it would fall.
enum class NegativeWeights { absolute, with_sign };

/// The distribution function of the finite values.
class EmpiricalDistribution {
 public:
  EmpiricalDistribution(std::span<const double> values, WeightedRows rows,
                        NegativeWeights negative = NegativeWeights::absolute);

  /// Returns the distinct values, in rising order.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// Returns the share of the weight at or below each of them.
  [[nodiscard]] const std::vector<double>& cumulative() const { return cumulative_; }
  [[nodiscard]] bool empty() const { return values_.empty(); }

  /// Returns the smallest value whose cumulative share reaches `share`, or NaN if there are none.
  [[nodiscard]] double quantile(double share) const;

 private:
  std::vector<double> values_;
  std::vector<double> cumulative_;
};

}  // namespace unsmear
