#pragma once

#include <span>

#include "unsmear/base/four_vector.hpp"

namespace unsmear {

/// Distances are in (rapidity, φ). What needs more constituents than the jet has is 0.
struct Substructure {
  double n_constituents = 0;
  /// τ_N = Σ pT min ΔR / Σ pT, to N exclusive-kT axes (arXiv:1011.2268, with β = 1 and R0 = 1).
  double tau1 = 0, tau2 = 0, tau3 = 0;
  /// e3 / e2² and e3 / e2³, where e2 = Σ z_i z_j ΔR_ij and e3 = Σ z_i z_j z_k ΔR_ij ΔR_ik ΔR_jk
  /// over distinct pairs and triples, and z = pT / Σ pT.
  double c2 = 0, d2 = 0;
  /// min(pT) ΔR of the last and the last but one kT merging [GeV].
  double sqrt_d12 = 0, sqrt_d23 = 0;
  /// 4 det I / (tr I)², where I_kl = Σ p_k p_l / E in the plane transverse to the jet.
  double planar_flow = 0;
  double ptd = 0;  ///< √(Σ pT²) / Σ pT.
};

Substructure substructure(std::span<const FourVector> constituents);

}  // namespace unsmear
