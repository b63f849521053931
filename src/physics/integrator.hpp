#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/physics/hard_process.hpp"
#include "unsmear/physics/phase_space.hpp"
#include "unsmear/physics/vegas.hpp"

namespace unsmear {

/// Points in phase space, drawn from one density.
struct WeightedPoints {
  std::vector<double> momenta;  ///< Laid out for HardProcess::differential.
  std::vector<double> weights;  ///< The inverse density. The mean of dσ × weight is σ.
  std::vector<double> cube;     ///< Each point's coordinates in the unit cube.
};

/// Integrates a hard process over its phase space. Once made, it is safe to call from many threads.
/// `values` has a row for each parameter point, as in HardProcess::differential.
class Integrator {
 public:
  /// Adapts its density to all of `values`, for which a handful of rows suffices. `cuts` is empty,
  /// or has one for each outgoing particle. Throws InputError.
  Integrator(HardProcess process, std::span<const double> values,
             std::vector<OutgoingCut> cuts = {});

  [[nodiscard]] WeightedPoints draw(std::size_t count, Random& random) const;
  /// Returns dσ × weight, with a row for each point and a column for each parameter point [fb].
  [[nodiscard]] std::vector<double> weigh(const WeightedPoints& points,
                                          std::span<const double> values) const;

 private:
  HardProcess process_;
  PhaseSpace space_;
  VegasGrid grid_;
};

}  // namespace unsmear
