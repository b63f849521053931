#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/physics/hard_process.hpp"
#include "unsmear/physics/phase_space.hpp"

namespace unsmear {

/// A density on the unit cube that is a product of one histogram for each axis, whose bins have
/// equal probability and adapt their widths (VEGAS; Lepage, J. Comput. Phys. 27 (1978) 192).
class VegasGrid {
 public:
  explicit VegasGrid(std::size_t dimensions);

  /// Draws a point, and returns the inverse of its density.
  double draw(Random& random, std::span<double> point) const;

  /// Records the integrand over the density at a drawn point.
  void add(std::span<const double> point, double weight);
  /// Moves the edges towards the least variance of the weights recorded since the last call.
  void refine();

 private:
  static constexpr std::size_t bins = 48;

  struct Axis {
    std::array<double, bins + 1> edges{};
    std::array<double, bins> squares{};
  };

  std::vector<Axis> axes_;
};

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
