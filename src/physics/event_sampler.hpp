#pragma once

#include <array>
#include <vector>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/physics/integrator.hpp"

namespace unsmear {

struct HardEvent {
  std::vector<double> values;  ///< The parameters' values, in the card's units.
  /// These list the partons along +z and −z, and then the outgoing particles.
  std::vector<FourVector> momenta;
  std::vector<int> pdg;
  std::vector<int> colours;  ///< Two tags for each particle, as in an LHE file.
  double scale = 0;          ///< μ_F [GeV].
  /// An unbiased but coarse estimate of σ at `values` [fb].
  double cross_section = 0;
  /// The weight that the event would need beyond 1, where it lies above the unweighting bound.
  double excess = 0;
};

/// Draws parameters uniformly, and then an unweighted event from dσ / σ at those parameters, by hit
/// or miss. It is safe to call from many threads.
class EventSampler {
 public:
  /// `ranges` has [low, high] for each parameter of the process, with equal ends for a fixed one.
  /// Throws InputError where flavours or colours are unknown, or dσ is zero or cannot be bounded.
  EventSampler(const HardProcess& process, std::vector<std::array<double, 2>> ranges,
               const std::vector<OutgoingCut>& cuts = {});

  [[nodiscard]] HardEvent draw(Random random) const;

 private:
  [[nodiscard]] std::vector<double> draw_values(Random& random) const;
  [[nodiscard]] std::vector<double> anchors() const;
  void choose_gauge(Random random);
  void find_bound(Random random);
  /// Returns a rough estimate of σ. The bound follows it, so that no parameter point is much slower
  /// than another.
  [[nodiscard]] double gauge(std::span<const double> values) const;
  void complete(HardEvent& event, std::span<const double> momenta, Random& random) const;

  HardProcess process_;
  std::vector<std::array<double, 2>> ranges_;
  std::vector<std::vector<int>> colours_;
  Integrator integrator_;
  WeightedPoints gauge_points_;
  double bound_ = 0;  ///< The unweighting bound, in units of `gauge`.
};

}  // namespace unsmear
