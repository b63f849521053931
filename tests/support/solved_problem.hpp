#pragma once

#include <numeric>

#include "support/toy_problems.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear::test {

/// The nominal result of a problem, with its propagated covariance.
struct Solved {
  explicit Solved(XsecInput input)
      : analysis(std::move(input), {.threads = 1}), nominal(analysis.run({})) {
    covariance = nominal.covariances[0];
    (covariance += nominal.covariances[1]) += nominal.covariances[2];
    errors = errors_of(covariance);
  }

  /// Returns the p-value of all bins together.
  [[nodiscard]] double p_value(const BinValues& answer) const {
    Indices bins(answer.size() - 1);
    std::iota(bins.begin(), bins.end(), 1);
    const auto gaps = minus(nominal.values, answer);
    return test_difference(std::span(gaps).subspan(1), covariance.part(bins), 1'000'000).p_value;
  }

  XsecAnalysis analysis;
  VariationResult nominal;
  DenseMatrix covariance;
  std::vector<double> errors;
};

/// Gives a variation's weight within `half_width` of `centre`, for an analysis with one truth
/// variable.
inline auto later_bin(const XsecAnalysis& analysis, double centre, double half_width) {
  return
      [&analysis, centre, half_width,
       values = analysis.fiducial_rows(0, analysis.fiducial_events())](const Variation& variation) {
        const auto weights = analysis.run(variation).weights;
        double sum = 0;
        for (std::size_t e = 0; e < values.size(); ++e)
          sum += std::abs(values[e] - centre) < half_width ? weights[e] : 0;
        return sum;
      };
}

}  // namespace unsmear::test
