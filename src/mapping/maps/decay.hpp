#pragma once

#include "unsmear/mapping/maps/map.hpp"
#include "unsmear/mapping/rest_frame.hpp"

namespace unsmear::maps {

/// A two-body decay of a known mother, as the first daughter's direction in her rest frame. The
/// measure is the two-body phase space dM² d³P / 2E × p* dΩ / 4M.
///
/// With a measured daughter the coordinates are a projection onto the plane around the measured
/// axis, which has no seam or pole where the posterior lies: gnomonic for a hemisphere,
/// stereographic for the sphere. Otherwise they are cos θ, and φ less the mother's, on which alone
/// the daughters' pT depends.
struct Decay : Map {
  static constexpr const char* type = "decay";
  static constexpr std::size_t size = 2;

  Indices daughters;  ///< `measured_by` is that of the first.
  Indices sibling_measured_by;
  /// A decay into identical particles takes only the hemisphere around its axis.
  bool unordered = false;

  void bound(const ParticleCut&, Axis* axes) const {
    if (is_planar()) return;
    axes[0].range = {unordered ? 0.0 : -1.0, 1};
    axes[1] = Axis::azimuth();
  }

  double encode(const Event& event, double* out) const {
    const auto& p = event.p[node];
    const RestFrame frame(p, std::max(p.mass(), tiny));
    const auto momentum = frame.into(event.p[daughters[0]]).momentum();
    const auto [axis, first, second] =
        basis(node == event.at_rest ? FourVector{p.e, 0, 0, p.pz} : p, frame, event.given);
    auto n = momentum.unit();
    if (unordered && n.dot(axis) < 0) n = n * -1;
    const double cosine = n.dot(axis);
    double solid_angle = 1;  // dΩ / d coordinates
    if (is_planar()) {
      const double depth = std::max(unordered ? cosine : (1 + cosine) / 2, tiny);
      out[0] = n.dot(first) / depth;
      out[1] = n.dot(second) / depth;
      solid_angle = depth * depth * (unordered ? depth : 1);
    } else {
      out[0] = std::clamp(cosine, -1.0, 1.0);
      out[1] = std::atan2(n.dot(second), n.dot(first));
    }
    return solid_angle * momentum.norm() / (4 * p.mass());
  }

  /// Gives the daughters their momenta. Below the threshold they are NaN, for which the whole event
  /// is refused.
  bool decode(const double* in, Event& event) const {
    const double mother = event.mass[node], a = event.mass[daughters[0]],
                 b = event.mass[daughters[1]];
    const RestFrame frame(event.p[node], mother);
    const auto [axis, first, second] = basis(event.p[node], frame, event.given);
    const double height = unordered ? 1 : 1 - (in[0] * in[0] + in[1] * in[1]) / 4;
    const auto n = is_planar() ? (first * in[0] + second * in[1] + axis * height).unit()
                               : (first * std::cos(in[1]) + second * std::sin(in[1])) *
                                         std::sqrt(1 - in[0] * in[0]) +
                                     axis * in[0];
    const auto momentum = n * (std::sqrt((mother - a - b) * (mother + a + b)) *
                               std::sqrt((mother - a + b) * (mother + a - b)) / (2 * mother));
    event.p[daughters[0]] = frame.out_of(FourVector::on_shell(momentum, a));
    event.p[daughters[1]] = frame.out_of(FourVector::on_shell(momentum * -1, b));
    return true;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.nodes("others", daughters, 2);
    stored.given_particles("sister_measured_by", sibling_measured_by);
    stored.flag("unordered", unordered);
  }

  [[nodiscard]] bool is_planar() const {
    return !measured_by.empty() || !sibling_measured_by.empty();
  }

  /// Returns the axis, and the two directions across it.
  [[nodiscard]] std::array<ThreeVector, 3> basis(const FourVector& mother, const RestFrame& frame,
                                                 const double* given) const {
    if (is_planar()) {
      const MeasuredDecay measured(frame, sum_at(measured_by, given),
                                   sum_at(sibling_measured_by, given));
      return {measured.axis, measured.first, measured.second};
    }
    // A mother at rest has only the rounding of her daughters for a direction.
    const bool moves = mother.pt() > 1e-3 + 3e-5 * mother.e;
    const ThreeVector beam{0, 0, 1},
        first = moves ? ThreeVector{mother.px, mother.py, 0}.unit() : ThreeVector{1, 0, 0};
    return {beam, first, beam.cross(first)};
  }
};

}  // namespace unsmear::maps
