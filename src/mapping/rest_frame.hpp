#pragma once

#include "unsmear/base/four_vector.hpp"

namespace unsmear {

/// The rest frame of a massive system, reached by a boost along the beam and then one across it.
/// Directions in it do not change under boosts of the event along the beam.
class RestFrame {
 public:
  RestFrame(const FourVector& system, double mass)
      : mass_(mass),
        px_(system.px),
        py_(system.py),
        transverse_mass_(std::sqrt(mass * mass + px_ * px_ + py_ * py_)),
        sinh_(system.pz / transverse_mass_),
        cosh_(std::sqrt(1 + sinh_ * sinh_)) {}

  [[nodiscard]] FourVector into(const FourVector& p) const { return across(along(p, -1), -1); }
  [[nodiscard]] FourVector out_of(const FourVector& p) const { return along(across(p, 1), 1); }

 private:
  [[nodiscard]] FourVector along(const FourVector& p, double sign) const {
    return {cosh_ * p.e + sign * sinh_ * p.pz, p.px, p.py, cosh_ * p.pz + sign * sinh_ * p.e};
  }
  [[nodiscard]] FourVector across(const FourVector& p, double sign) const {
    const double e = (transverse_mass_ * p.e + sign * (px_ * p.px + py_ * p.py)) / mass_;
    const double kick = sign * (p.e + e) / (transverse_mass_ + mass_);
    return {e, p.px + kick * px_, p.py + kick * py_, p.pz};
  }

  double mass_, px_, py_, transverse_mass_, sinh_, cosh_;
};

/// What the measured daughters of a two-body decay say about its axis. A jet's direction is
/// measured much better than its energy, so only directions are used. Either daughter may be
/// absent.
struct MeasuredDecay {
  MeasuredDecay(const RestFrame& frame, const FourVector& a, const FourVector& b) {
    const auto direction = [&](const FourVector& p) {
      return frame.into(FourVector::on_shell(p.momentum(), 0)).momentum().unit({});
    };
    const auto one = direction(a), other = direction(b);
    axis = (one - other).unit();
    second = axis.cross({0, 0, 1}).unit({0, 1, 0});
    first = second.cross(axis);
    acollinearity = one + other;
  }

  ThreeVector axis, first, second;  ///< Orthonormal, with `first` towards the beam.
  ThreeVector acollinearity;        ///< Zero where the two are back to back.
};

}  // namespace unsmear
