#include "unsmear/xsec/binned_bayes.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/iterative_bayes.hpp"

namespace unsmear {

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
