#pragma once

#include <optional>

#include "unsmear/xsec/experiment.hpp"

namespace unsmear {

/// A way to find the weights with which a simulation's truth is that of the data.
class ReweightingMethod {
 public:
  enum class Fluctuation { data, simulation, prior };

  /// Weights in numbers of events, for the simulated events of the experiment that was solved.
  struct Solution {
    SimulatedWeights weights;
    bool is_converged = true;
    /// The covariances of the result less the experiment's own truth, from chance and from the
    /// prior. They are left out by `near`, and by a method that does not propagate its errors.
    std::vector<DenseMatrix> gap_covariances;
  };

  ReweightingMethod() = default;
  ReweightingMethod(const ReweightingMethod&) = delete;
  ReweightingMethod& operator=(const ReweightingMethod&) = delete;
  virtual ~ReweightingMethod() = default;

  [[nodiscard]] virtual const Solution& nominal() const = 0;
  /// Solves an experiment much like the nominal one, from all that the nominal one has learned.
  [[nodiscard]] virtual Solution near(const Experiment& experiment) const = 0;
  /// Solves an experiment from the start. With `random`, the method's own random choices are made
  /// again too.
  [[nodiscard]] virtual Solution anew(const Experiment& experiment,
                                      std::optional<Random> random) const = 0;
  /// Returns the fiducial events' weights in one replica. A bootstrap replica's copies are those
  /// that `randoms.keyed(index)` gives.
  [[nodiscard]] virtual std::vector<double> replica(Fluctuation fluctuation, Random randoms,
                                                    std::size_t index) const = 0;
  /// Returns the covariance of the total and the bins, in events². It has no rows where the
  /// replicas have to tell it.
  [[nodiscard]] virtual DenseMatrix covariance(Fluctuation) const { return {}; }
};

}  // namespace unsmear
