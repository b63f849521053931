#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unsmear {

/// An angle in [−π, π].
inline double wrap(double angle) {
  constexpr double turn = 2 * std::numbers::pi;
  return angle - turn * std::nearbyint(angle / turn);
}

struct ThreeVector {
  double x = 0, y = 0, z = 0;

  ThreeVector operator+(const ThreeVector& o) const { return {x + o.x, y + o.y, z + o.z}; }
  ThreeVector operator-(const ThreeVector& o) const { return {x - o.x, y - o.y, z - o.z}; }
  ThreeVector operator*(double f) const { return {x * f, y * f, z * f}; }
  [[nodiscard]] double dot(const ThreeVector& o) const { return x * o.x + y * o.y + z * o.z; }
  [[nodiscard]] ThreeVector cross(const ThreeVector& o) const {
    return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x};
  }
  [[nodiscard]] double norm() const { return std::sqrt(dot(*this)); }
  /// The direction, or `otherwise` for a vector too short to have one.
  [[nodiscard]] ThreeVector unit(const ThreeVector& otherwise = {0, 0, 1}) const {
    const double length = norm();
    return length > 1e-9 ? *this * (1 / length) : otherwise;
  }
};

/// A four-momentum, with the beam along z.
struct FourVector {
  double e = 0, px = 0, py = 0, pz = 0;

  static FourVector load(const double* p) { return {p[0], p[1], p[2], p[3]}; }
  /// As in ROOT and `vector`, a negative mass m stands for the mass squared −m², and the energy is
  /// at least 0.
  static FourVector on_shell(const ThreeVector& p, double mass) {
    return {std::sqrt(std::max(p.dot(p) + mass * std::abs(mass), 0.0)), p.x, p.y, p.z};
  }
  static FourVector from_pt_eta_phi_m(double pt, double eta, double phi, double mass) {
    return on_shell({pt * std::cos(phi), pt * std::sin(phi),
                     pt * std::sinh(std::isfinite(eta) ? std::clamp(eta, -50.0, 50.0) : eta)},
                    mass);
  }
  static FourVector from_px_py_rapidity_m(double px, double py, double rapidity, double mass) {
    const double transverse_mass2 = std::max(mass * std::abs(mass) + px * px + py * py, 0.0);
    return on_shell({px, py, std::sqrt(transverse_mass2) * std::sinh(rapidity)}, mass);
  }
  void store(double* p) const {
    p[0] = e;
    p[1] = px;
    p[2] = py;
    p[3] = pz;
  }

  FourVector operator+(const FourVector& o) const {
    return {e + o.e, px + o.px, py + o.py, pz + o.pz};
  }
  FourVector operator-(const FourVector& o) const {
    return {e - o.e, px - o.px, py - o.py, pz - o.pz};
  }
  FourVector& operator+=(const FourVector& o) { return *this = *this + o; }
  bool operator==(const FourVector&) const = default;

  /// Files pad their lists with zeros, or with a negative number such as −999.
  [[nodiscard]] bool is_absent() const { return e <= 0 && px == e && py == e && pz == e; }
  [[nodiscard]] bool is_finite() const { return std::isfinite(e + px + py + pz); }
  [[nodiscard]] ThreeVector momentum() const { return {px, py, pz}; }
  [[nodiscard]] double pt() const { return std::sqrt(px * px + py * py); }
  [[nodiscard]] double phi() const { return std::atan2(py, px); }
  /// Large but finite along the beam.
  [[nodiscard]] double eta() const { return std::asinh(pz / std::max(pt(), 1e-9)); }
  [[nodiscard]] double mass2() const { return e * e - momentum().dot(momentum()); }
  /// 0 where rounding has made the mass squared negative.
  [[nodiscard]] double mass() const { return std::sqrt(std::max(mass2(), 0.0)); }
  /// −√(−m²) for a space-like vector, as in ROOT and `vector`. What double precision alone makes of
  /// a massless particle is not negative.
  [[nodiscard]] double signed_mass() const {
    return mass2() < -1e-14 * e * e ? -std::sqrt(-mass2()) : mass();
  }
  [[nodiscard]] double transverse_mass() const {
    return std::sqrt(std::max(mass2(), 0.0) + px * px + py * py);
  }
  [[nodiscard]] double rapidity() const {
    return std::asinh(pz / std::max(transverse_mass(), 1e-9));
  }
};

inline double delta_r(const FourVector& a, const FourVector& b) {
  return std::hypot(a.eta() - b.eta(), wrap(a.phi() - b.phi()));
}

}  // namespace unsmear
