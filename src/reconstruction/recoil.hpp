#pragma once

#include "unsmear/reconstruction/matching.hpp"

// A truth from before the initial-state radiation has no total pT, and its partons do not point
// where their jets do: the radiation has boosted and turned the whole system. It is therefore
// learned together with a Lorentz transformation that brings it to its jets. That is forgotten
// after each draw, so any rule for choosing it in the training is exact.

namespace unsmear {

/// What an event does not show of its recoil: the turn about the axis across its pT, its rapidity
/// before less that after, and the turns about its pT and about the beam.
using RecoilNumbers = std::array<double, DecayChains::recoil_numbers>;

struct Recoil {
  static constexpr std::size_t size = 6;

  /// Turns an event that has no total pT in its rest frame, and boosts it.
  RecoilNumbers apply(const DecayChains& chains, MatchedEvent& event) const;

  /// The system's px / M, py / M and rapidity afterwards, and the rotation vector.
  std::array<double, size> values{};
};

/// The inverse of `Recoil::apply`, given the numbers that it has returned.
void undo_recoil(const DecayChains& chains, const double* numbers, MatchedEvent& event);

/// The recoil under which a truth's leaves best match the reco objects, and its uncertainty.
class RecoilFit {
 public:
  RecoilFit(const DecayChains& chains, const RecoObjects& reco, const MatchedEvent& truth);

  [[nodiscard]] const Recoil& best() const { return best_.recoil; }
  /// Returns by how much it lowers the χ² of no recoil.
  [[nodiscard]] double gain() const { return gain_; }

  /// Draws a recoil from the fit's normal distribution, and adds its log density in d²pT dy d³ω.
  /// With that much noise, the leaves' errors stay as independent as the detector makes them.
  /// With `wide` the draw is from a mixture with broader normals, as importance sampling needs.
  [[nodiscard]] Recoil draw(Random& random, bool wide, double& log_density) const;

 private:
  using Vector = std::array<double, Recoil::size>;
  struct Point {
    Recoil recoil;
    double chi2 = 0;
    Vector gradient{};
    std::array<Vector, Recoil::size> factor{};  ///< The Cholesky factor L of the curvature.
  };

  [[nodiscard]] Point evaluate(const Recoil& recoil) const;
  [[nodiscard]] Point descend(Point point) const;

  const DecayChains& chains_;
  const RecoObjects& reco_;
  MatchedEvent truth_;
  double mass_, rapidity_, gain_ = 0;
  Point best_;
};

}  // namespace unsmear
