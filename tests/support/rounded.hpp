#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/event/dataset.hpp"

namespace unsmear::test {

using Rounder = std::function<double(double)>;

inline Rounder to_decimals(int count) {
  return [scale = std::pow(10.0, count)](double x) { return std::round(x * scale) / scale; };
}

/// Keeps so many significant digits in this base.
inline Rounder to_digits(int count, double base = 10) {
  return [=](double x) {
    if (x == 0) return x;
    const double step =
        std::pow(base, std::floor(std::log(std::abs(x)) / std::log(base)) + 1 - count);
    return std::round(x / step) * step;
  };
}

/// A way in which a file stores momenta.
struct Storage {
  enum class Numbers { epxpypz, ptetaphim, ptetaphie };

  std::string name;
  Numbers numbers;
  Rounder round;

  [[nodiscard]] FourVector stored(const FourVector& p) const {
    if (numbers == Numbers::epxpypz) return {round(p.e), round(p.px), round(p.py), round(p.pz)};
    auto own = FourVector::from_pt_eta_phi_m(round(p.pt()), round(p.eta()), round(p.phi()),
                                             round(p.mass()));
    if (numbers == Numbers::ptetaphie) own.e = round(p.e);
    return own;
  }

  void apply(const EventSchema& schema, std::span<double> rows) const {
    for (std::size_t first = 0; first < rows.size(); first += schema.width()) {
      for (const auto& slot : schema.slots()) {
        for (std::size_t i = 0; slot.has_particles() && i < slot.size; ++i) {
          double* place = &rows[first + slot.place(i)];
          stored(FourVector::load(place)).store(place);
        }
      }
    }
  }

  [[nodiscard]] Dataset stored(Dataset sample) const {
    apply(sample.truth.schema, sample.truth.values);
    apply(sample.reco.schema, sample.reco.values);
    return sample;
  }
};

inline std::vector<Storage> rounding_storages() {
  using enum Storage::Numbers;
  return {{"OneDecimal", epxpypz, to_decimals(1)},
          {"TwoDecimals", epxpypz, to_decimals(2)},
          {"ThreeDecimalsInFloat32", epxpypz,
           [](double x) { return static_cast<float>(to_decimals(3)(x)); }},
          {"ThreeDigits", epxpypz, to_digits(3)},
          {"SixDigits", epxpypz, to_digits(6)},
          {"Float16", epxpypz, to_digits(11, 2)},
          {"Float16InMeV", epxpypz, [](double x) { return to_digits(11, 2)(1000 * x) / 1000; }},
          {"NanoAod", ptetaphim, to_digits(9, 2)},
          {"PolarTwoDecimals", ptetaphim, to_decimals(2)},
          {"PolarWithEnergy", ptetaphie, to_decimals(3)}};
}

}  // namespace unsmear::test
