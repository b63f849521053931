#include "unsmear/xsec/iterative_bayes.hpp"

namespace unsmear {

std::vector<double> iterative_bayes(const BinnedResponse& response,
                                    std::span<const double> measured, std::size_t iterations) {
  const auto& [pairs, generated, fakes] = response;
  // The unknowns are tⱼ / generatedⱼ.
  std::vector<double> factors(pairs.columns, 1);
  const auto matched = product(pairs, factors);
  for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
    const auto folded = product(pairs, factors);
    for (std::size_t j = 0; j < pairs.columns; ++j) {
      double selected = 0, found = 0;
      for (std::size_t i = 0; i < pairs.rows; ++i) {
        selected += pairs(i, j);
        const double divisor = folded[i] * (matched[i] + fakes[i]);
        if (divisor != 0) found += pairs(i, j) * measured[i] * matched[i] / divisor;
      }
      factors[j] *= selected != 0 ? found / selected : 0;
    }
  }
  for (std::size_t j = 0; j < factors.size(); ++j) factors[j] *= generated[j];
  return factors;
}

}  // namespace unsmear
