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

}  // namespace unsmear::test
