#pragma once

#include "unsmear/reconstruction/feature_row.hpp"
#include "unsmear/reconstruction/step_features.hpp"

namespace unsmear {

/// A `maps::MassCircle` by the principal axes of its ellipse, with the signs that put a target into
/// the first quadrant. The points nearest to the target then lie far from the seam at ψ = ±π.
struct TurnedCircle {
  TurnedCircle(const maps::MassCircle& circle, const FourVector& target) : centre(circle.centre) {
    const auto dot = [](const FourVector& a, const FourVector& b) {
      return a.px * b.px + a.py * b.py;
    };
    const auto &a = circle.first, &b = circle.second;
    // The major axis lies at tan 2ψ = 2 a·b / (a² − b²).
    const double x = dot(a, a) - dot(b, b), y = 2 * dot(a, b);
    const double twice = x / (std::sqrt(x * x + y * y) + 1e-30);
    cos = std::sqrt(std::abs(1 + twice) / 2);
    sin = std::copysign(std::sqrt(std::abs(1 - twice) / 2), y);
    major = a * cos + b * sin;
    minor = b * cos - a * sin;
    offset = target - centre;
    if (dot(major, offset) < 0) {
      cos = -cos;
      sin = -sin;
      major = major * -1;
      minor = minor * -1;
    }
    // A circle that has shrunk to a point has no axes.
    frame = LocalFrame(major.pt() > 0 ? major : offset, offset);
    frame.z = centre.pz < 0 ? -1 : 1;
    if (frame.across(minor) < 0) {
      sign = -1;
      minor = minor * -1;
    }
  }

  [[nodiscard]] Origin origin() const { return {std::atan2(sin, cos), sign}; }

  void add_fit(FeatureRow& row, double scale) const {
    const double a = major.pt(), b = minor.pt(), x = frame.along(offset), y = frame.across(offset);
    const double u = x / (a + scale / 2), v = y / (b + scale / 2);
    row.add({row.squashed(a), row.squashed(b), row.squashed(x - a), row.squashed(y - b), u, v,
             std::sqrt(u * u + v * v)});
  }

  FourVector centre, major, minor, offset;
  double cos = 1, sin = 0, sign = 1;
  LocalFrame frame;
};

}  // namespace unsmear
