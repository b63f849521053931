#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unsmear {

/// Returns the same angle in [−π, π].
inline double wrap(double angle) {
  constexpr double turn = 2 * std::numbers::pi;
  return angle - turn * std::nearbyint(angle / turn);
}

/// A vector in space, with the beam along z.
struct ThreeVector {
  double x = 0, y = 0, z = 0;  ///< The Cartesian components.

  /// Returns the sum.
  ThreeVector operator+(const ThreeVector& o) const { return {x + o.x, y + o.y, z + o.z}; }
  /// Returns the difference.
  ThreeVector operator-(const ThreeVector& o) const { return {x - o.x, y - o.y, z - o.z}; }
  /// Returns the vector scaled by `f`.
  ThreeVector operator*(double f) const { return {x * f, y * f, z * f}; }
  /// Returns the scalar product.
  [[nodiscard]] double dot(const ThreeVector& o) const { return x * o.x + y * o.y + z * o.z; }
  /// Returns the vector product.
  [[nodiscard]] ThreeVector cross(const ThreeVector& o) const {
    return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x};
  }
  /// Returns the length.
  [[nodiscard]] double norm() const { return std::sqrt(dot(*this)); }
  /// Returns the direction, or `otherwise` for a vector too short to have one.
  [[nodiscard]] ThreeVector unit(const ThreeVector& otherwise = {0, 0, 1}) const {
    const double length = norm();
    return length > 1e-9 ? *this * (1 / length) : otherwise;
  }
};

/// A four-momentum in GeV, with the beam along z. All zeros stand for an absent particle.
struct FourVector {
  double e = 0, px = 0, py = 0, pz = 0;  ///< The energy and the momentum [GeV].

  /// Reads E, px, py and pz from four consecutive numbers.
  static FourVector load(const double* p) { return {p[0], p[1], p[2], p[3]}; }
  /// Returns the particle of this momentum and mass. As in ROOT and `vector`, a negative mass m
  /// stands for the mass squared −m², and the energy is at least 0.
  static FourVector on_shell(const ThreeVector& p, double mass) {
    return {std::sqrt(std::max(p.dot(p) + mass * std::abs(mass), 0.0)), p.x, p.y, p.z};
  }
  /// Returns the particle of this transverse momentum, pseudorapidity, azimuth and mass.
  static FourVector from_pt_eta_phi_m(double pt, double eta, double phi, double mass) {
    return on_shell({pt * std::cos(phi), pt * std::sin(phi),
                     pt * std::sinh(std::isfinite(eta) ? std::clamp(eta, -50.0, 50.0) : eta)},
                    mass);
  }
  /// Returns the particle of this transverse momentum vector, rapidity and mass.
  static FourVector from_px_py_rapidity_m(double px, double py, double rapidity, double mass) {
    const double transverse_mass2 = std::max(mass * std::abs(mass) + px * px + py * py, 0.0);
    return on_shell({px, py, std::sqrt(transverse_mass2) * std::sinh(rapidity)}, mass);
  }
  /// Returns a missing pT, as a massless particle without pz. Even one of 0 is not absent.
  static FourVector transverse(double px, double py) {
    return {std::max(std::hypot(px, py), 1e-9), px, py, 0};
  }
  /// Writes E, px, py and pz to four consecutive numbers.
  void store(double* p) const {
    p[0] = e;
    p[1] = px;
    p[2] = py;
    p[3] = pz;
  }

  /// Returns the sum.
  FourVector operator+(const FourVector& o) const {
    return {e + o.e, px + o.px, py + o.py, pz + o.pz};
  }
  /// Returns the difference.
  FourVector operator-(const FourVector& o) const {
    return {e - o.e, px - o.px, py - o.py, pz - o.pz};
  }
  /// Returns the vector scaled by `f`.
  FourVector operator*(double f) const { return {e * f, px * f, py * f, pz * f}; }
  /// Adds another four-vector to this one.
  FourVector& operator+=(const FourVector& o) { return *this = *this + o; }
  /// Compares the components exactly.
  bool operator==(const FourVector&) const = default;

  /// Returns whether this is padding: all zeros, or one negative number such as −999 throughout.
  [[nodiscard]] bool is_absent() const { return e <= 0 && px == e && py == e && pz == e; }
  /// Returns whether no component is NaN or infinite.
  [[nodiscard]] bool is_finite() const { return std::isfinite(e + px + py + pz); }
  /// Returns (px, py, pz).
  [[nodiscard]] ThreeVector momentum() const { return {px, py, pz}; }
  /// Returns the transverse momentum.
  [[nodiscard]] double pt() const { return std::sqrt(px * px + py * py); }
  /// Returns the azimuth, in [−π, π].
  [[nodiscard]] double phi() const { return std::atan2(py, px); }
  /// Returns the pseudorapidity, which is large but finite along the beam.
  [[nodiscard]] double eta() const { return std::asinh(pz / std::max(pt(), 1e-9)); }
  /// Returns E² − |p|².
  [[nodiscard]] double mass2() const { return e * e - momentum().dot(momentum()); }
  /// Returns the mass, or 0 where rounding has made the mass squared negative.
  [[nodiscard]] double mass() const { return std::sqrt(std::max(mass2(), 0.0)); }
  /// Returns the mass, or −√(−m²) for a space-like vector, as in ROOT and `vector`. The rounding of
  /// double precision alone does not make it negative.
  [[nodiscard]] double signed_mass() const {
    return mass2() < -1e-14 * e * e ? -std::sqrt(-mass2()) : mass();
  }
  /// Returns √(m² + pT²), with m as in `mass`.
  [[nodiscard]] double transverse_mass() const {
    return std::sqrt(std::max(mass2(), 0.0) + px * px + py * py);
  }
  /// Returns this vector after the pure boost that brings a massive `frame` to rest.
  [[nodiscard]] FourVector seen_from(const FourVector& frame) const {
    const double m = frame.mass(), energy = (e * frame.e - momentum().dot(frame.momentum())) / m;
    const auto [x, y, z] = momentum() - frame.momentum() * ((e + energy) / (frame.e + m));
    return {energy, x, y, z};
  }
  /// Returns the rapidity along the beam, with m as in `mass`.
  [[nodiscard]] double rapidity() const {
    return std::asinh(pz / std::max(transverse_mass(), 1e-9));
  }
};

/// Returns √(Δη² + Δφ²).
inline double delta_r(const FourVector& a, const FourVector& b) {
  return std::hypot(a.eta() - b.eta(), wrap(a.phi() - b.phi()));
}

}  // namespace unsmear
