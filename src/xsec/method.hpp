#pragma once

#include <memory>
#include <optional>

#include "unsmear/xsec/experiment.hpp"

namespace unsmear {

/// A way to find the weights with which a simulation's truth is that of the data.
class Method {
 public:
  enum class Fluctuation { data, simulation, prior };

  /// In numbers of events, for the simulated events of the experiment that was solved.
  struct Solution {
    SimulatedWeights weights;
    bool is_converged = true;
    /// Of the result less the experiment's own truth, from chance and from the prior. They are
    /// left out by `near`, and by a method that does not propagate its errors.
    std::vector<DenseMatrix> gap_covariances;
  };

  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  [[nodiscard]] virtual const Solution& nominal() const = 0;
  /// For an experiment much like the nominal one, from all that the nominal one has learned.
  [[nodiscard]] virtual Solution near(const Experiment& experiment) const = 0;
  /// From the start. With `random`, the method's own random choices are made again too.
  [[nodiscard]] virtual Solution anew(const Experiment& experiment,
                                      std::optional<Random> random) const = 0;
  /// The fiducial events' weights in one replica. A bootstrap replica's copies are those that
  /// `randoms.keyed(index)` gives.
  [[nodiscard]] virtual std::vector<double> replica(Fluctuation fluctuation, Random randoms,
                                                    std::size_t index) const = 0;
  /// Of the total and the bins, in events², or without rows where the replicas have to tell it.
  [[nodiscard]] virtual DenseMatrix covariance(Fluctuation) const { return {}; }
};

}  // namespace unsmear
