#pragma once

#include <functional>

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

  /// Returns the recoil that has led to this total momentum, and for which `apply` gave `numbers`.
  static Recoil of(const FourVector& total, const double* numbers);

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
  using Vector = std::array<double, Recoil::size>;
  struct Point {
    Recoil recoil;
    double chi2 = 0;
    Vector gradient{};
    std::array<Vector, Recoil::size> factor{};  ///< The Cholesky factor L of the curvature.
  };
  /// Is given the index of one of a recoil's values, and the centre and the width that the fit
  /// gives it. Returns the value to go on with.
  using Choose = std::function<double(std::size_t, double, double)>;

  RecoilFit(const DecayChains& chains, const RecoObjects& reco, const MatchedEvent& truth);

  [[nodiscard]] const Recoil& best() const { return best_.recoil; }
  /// Returns by how much it lowers the χ² of no recoil.
  [[nodiscard]] double gain() const;
  [[nodiscard]] double mass() const { return mass_; }

  /// Returns the minima that are reached from no recoil, and from that against each jet, since any
  /// may be the radiation. It stops at one whose χ² is below `enough`.
  [[nodiscard]] std::vector<Point> minima(double enough = 0) const;
  [[nodiscard]] Point evaluate(const Recoil& recoil) const;

  /// Chooses a recoil's values one after the other, and fits those that are left after each.
  /// Leptons confine a recoil to a narrow and bent valley, which this follows where one normal
  /// distribution would leave it.
  Recoil walk(Point start, const Choose& choose) const;

  /// Draws a recoil within the fit's uncertainty. With that much noise, the leaves' errors stay as
  /// independent as the detector makes them.
  [[nodiscard]] Recoil draw(Random& random) const;

 private:
  [[nodiscard]] Point descend(Point point) const;

  const DecayChains& chains_;
  const RecoObjects& reco_;
  MatchedEvent truth_;
  double mass_, rapidity_;
  Point best_;
};

}  // namespace unsmear
