#pragma once

#include "unsmear/mapping/maps/map.hpp"
#include "unsmear/mapping/rest_frame.hpp"

namespace unsmear::maps {

/// The momenta p of mass m for which (p + A)² = M₁² and (p + A + B)² = M₂². In the rest frame of
/// Q = A + B the second mass fixes the energy, and the first the angle θ to A. That leaves a
/// circle, p(ψ) = centre + first cos ψ + second sin ψ, which is an ellipse in the transverse plane
/// (Betchart, Demina and Harel 2014).
struct MassCircle {
  MassCircle(const FourVector& a, const FourVector& b, double m1, double m2, double m) {
    const double mass = std::max((a + b).mass(), tiny);
    const RestFrame frame(a + b, mass);
    const auto sibling = frame.into(a);
    const double energy = (m2 * m2 - mass * mass - m * m) / (2 * mass);
    const double length = std::sqrt(std::max(energy * energy - m * m, tiny));
    const double other = std::max(sibling.momentum().norm(), tiny);
    cosine = (energy * sibling.e - (m1 * m1 - a.mass2() - m * m) / 2) / (length * other);
    exists = energy > m && std::abs(cosine) < 1;
    volume = 1 / (8 * mass * other);

    const double along = length * std::clamp(cosine, -1.0, 1.0);
    const double radius = std::sqrt(std::max(length * length - along * along, 0.0));
    const auto axis = sibling.momentum().unit(), across = axis.cross({0, 0, 1}).unit({0, 1, 0});
    const auto boosted = [&](double e, const ThreeVector& p) {
      return frame.out_of({e, p.x, p.y, p.z});
    };
    centre = boosted(std::max(energy, length), axis * along);
    first = boosted(0, across.cross(axis) * radius);
    second = boosted(0, across * radius);
  }

  [[nodiscard]] FourVector at(double psi) const {
    return centre + first * std::cos(psi) + second * std::sin(psi);
  }
  /// Returns the ψ of the point that lies nearest to p in the rest frame.
  [[nodiscard]] double angle_of(const FourVector& p) const {
    const auto along = [&](const FourVector& axis) {
      return p.momentum().dot(axis.momentum()) - p.e * axis.e;
    };
    return std::atan2(along(second), along(first));
  }

  FourVector centre, first, second;
  double cosine;  ///< cos θ. Where no circle `exists`, the circle is the point that comes nearest.
  bool exists;
  double volume;  ///< d³p / 2E = volume × dM₁² dM₂² dψ.
};

/// A particle that completes two nested resonances, as its angle on their `MassCircle`.
struct Ring : Map {
  static constexpr const char* type = "ring";
  static constexpr std::size_t size = 1;

  Indices inner;  ///< The inner resonance, and then its other parts.
  Indices outer;  ///< The outer resonance, and then its parts that are not in the inner one.

  static void bound(const ParticleCut&, Axis* axes) { axes[0] = Axis::azimuth(); }

  [[nodiscard]] MassCircle circle(const Event& event) const {
    return {event.sum(inner, 1), event.sum(outer, 1), event.mass[inner[0]], event.mass[outer[0]],
            event.mass[node]};
  }
  double encode(const Event& event, double* out) const {
    const MassCircle own(event.sum(inner, 1), event.sum(outer, 1), event.p[inner[0]].mass(),
                         event.p[outer[0]].mass(), event.p[node].mass());
    *out = own.angle_of(event.p[node]);
    return own.volume;
  }
  bool decode(const double* in, Event& event) const {
    const auto own = circle(event);
    event.p[node] = FourVector::on_shell(own.at(*in).momentum(), event.mass[node]);
    return own.exists;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.nodes("inner", inner, 2);
    stored.nodes("outer", outer, 2);
  }
};

}  // namespace unsmear::maps
