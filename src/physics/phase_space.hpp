#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace unsmear {

/// Limits on one outgoing particle.
struct OutgoingCut {
  double pt_min = 0;                                         ///< [GeV]
  double eta_max = std::numeric_limits<double>::infinity();  ///< The limit on |η|.
};

/// Maps the unit cube onto all outgoing momenta that two beams can make, in the measure
/// Π d³p / 2E × δ²(Σ pT) = Π (d²pT dy / 2) × δ²(Σ pT).
///
/// The heaviest particle balances pT. Each other one has its pT, its azimuth and its rapidity
/// relative to the heaviest, and the last coordinate is the rapidity of the whole. Peaks of
/// t-channel propagators and the cuts on pT then lie along the axes, where VEGAS finds them.
class PhaseSpace {
 public:
  /// `cuts` is empty, or has one for each particle. Throws InputError.
  PhaseSpace(std::vector<double> masses, double energy, std::vector<OutgoingCut> cuts);

  [[nodiscard]] std::size_t particles() const { return masses_.size(); }
  [[nodiscard]] std::size_t dimensions() const { return 3 * masses_.size() - 2; }

  /// Fills in (E, px, py, pz) of each particle, and returns the measure per volume of the cube.
  /// Both are zero for a point that fails the cuts or needs more than the beams' energy.
  double map(std::span<const double> cube, std::span<double> momenta) const;

 private:
  std::vector<double> masses_;
  double energy_;
  std::vector<OutgoingCut> cuts_;
  std::vector<std::size_t> order_;  ///< The particles' indices, by falling mass.
};

}  // namespace unsmear
