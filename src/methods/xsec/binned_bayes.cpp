#include "unsmear/xsec/binned_bayes.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"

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

BinValues unfold_binned(const TruthBinning& binning, const Experiment& experiment,
                        std::size_t iterations) {
  const auto& [truth, truth_weights] = experiment.simulated_truth;
  BinValues yields(binning.size());
  for (std::size_t i = binning.spectra(); i-- > 0;) {
    const auto& observable = binning.observables()[i + 1];
    const std::size_t size = observable.bins() + 1;
    const auto bin = [&](const BinIndices& indices, std::size_t event) -> std::size_t {
      const std::size_t index = indices[event * binning.spectra() + i];
      return index == 0 ? size - 1 : index - observable.first;
    };
    BinnedResponse response{DenseMatrix(size, size), std::vector<double>(size),
                            std::vector<double>(size)};
    const auto& simulated = experiment.simulation;
    for (std::size_t e = 0; e < simulated.weights.size(); ++e) {
      const std::size_t row = bin(simulated.seen->bin_indices, e);
      (truth->matched.is_fiducial[e] != 0 ? response.pairs(row, bin(truth->matched.bin_indices, e))
                                          : response.fakes[row]) += simulated.weights[e];
    }
    for (std::size_t e = 0; e < truth_weights.size(); ++e) {
      response.generated[bin(truth->generated.bin_indices, e)] += truth_weights[e];
    }
    std::vector<double> measured(size);
    for (const auto& [group, sign] :
         {std::pair{&experiment.observed, 1}, {&experiment.backgrounds, -1}}) {
      for (const auto& part : *group) {
        for (std::size_t e = 0; e < part.weights.size(); ++e) {
          measured[bin(part.seen->bin_indices, e)] += sign * part.weights[e];
        }
      }
    }
    const auto unfolded = iterative_bayes(response, measured, iterations);
    std::copy_n(unfolded.begin(), observable.bins(), &yields[observable.first]);
    yields[0] = sum_of(unfolded);
  }
  return yields;
}

}  // namespace unsmear
